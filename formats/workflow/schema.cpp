#include "formats/workflow/schema.hpp"

#include <array>

namespace troupe::formats::schema {

// Steps may hold steps, so this is declared ahead.
extern const Rule kStepList;

namespace {

// Expressions see more as a run gets nearer to its steps.
constexpr Names kJobNames = kRunNames | kNeeds;
constexpr Names kLegNames = kJobNames | kStrategy | kMatrix;
constexpr Names kRunnerNames = kLegNames | kSteps | kJob | kRunner | kEnv;
constexpr Names kStepNames = kRunnerNames | kSecrets | kHashFiles;

constexpr Rule kAmount{.scalars = kNumber};
constexpr Rule kVariables{.other_values = &kAnyText};
constexpr Rule kCondition{.scalars = kText, .is_condition = true};
constexpr Key kExtension{"x-troupe", &kAnything};

// Shared by workflows and jobs

constexpr Rule kAccess{.words = "read write none"};
constexpr Rule kReadAccess{.words = "read none"};
constexpr Rule kWriteAccess{.words = "write none"};
constexpr auto kPermissionKeys = std::to_array<Key>({
    {"actions", &kAccess},
    {"artifact-metadata", &kAccess},
    {"attestations", &kAccess},
    {"checks", &kAccess},
    {"code-quality", &kAccess},
    {"contents", &kAccess},
    {"copilot-requests", &kWriteAccess},
    {"deployments", &kAccess},
    {"discussions", &kAccess},
    {"drives", &kAccess},
    {"id-token", &kWriteAccess},
    {"issues", &kAccess},
    {"models", &kReadAccess},
    {"packages", &kAccess},
    {"pages", &kAccess},
    {"pull-requests", &kAccess},
    {"repository-projects", &kAccess},
    {"security-events", &kAccess},
    {"statuses", &kAccess},
    {"vulnerability-alerts", &kReadAccess},
});
constexpr Rule kPermissions{.words = "read-all write-all", .keys = kPermissionKeys};

constexpr Rule kQueue{.words = "single max"};
constexpr auto kConcurrencyKeys = std::to_array<Key>({
    {"group", &kName, kRequired},
    {"cancel-in-progress", &kFlag},
    {"queue", &kQueue},
});

constexpr std::array kRunDefaultKeys{Key{"shell", &kName}, Key{"working-directory", &kName}};
constexpr Rule kRunDefaults{.keys = kRunDefaultKeys};

// Steps

constexpr Rule kStepText = kAnyText.seeing(kStepNames);
constexpr Rule kStepFlag = kFlag.seeing(kStepNames);
constexpr Rule kStepMinutes = kAmount.seeing(kStepNames);
constexpr Rule kStepVariables = kVariables.seeing(kStepNames);
constexpr Rule kStepCondition = kCondition.seeing(kRunnerNames | kHashFiles | kStatusFunctions);
constexpr Rule kWaitAll{.scalars = kNull | kBool};

constexpr auto step_keys(auto... own) {
  return std::array{own..., Key{"name", &kStepText}, Key{"id", &kName}, Key{"continue-on-error", &kStepFlag},
                    kExtension};
}

constexpr auto working_step_keys(auto... own) {
  return step_keys(own..., Key{"if", &kStepCondition}, Key{"env", &kStepVariables},
                   Key{"timeout-minutes", &kStepMinutes}, Key{"background", &kFlag});
}

constexpr auto kRunStepKeys =
    working_step_keys(Key{"run", &kStepText, kRequired}, Key{"shell", &kName}, Key{"working-directory", &kStepText});
constexpr auto kActionStepKeys = working_step_keys(Key{"uses", &kName, kRequired}, Key{"with", &kStepVariables});
constexpr auto kWaitStepKeys = step_keys(Key{"wait", &kOneOrMoreNames, kRequired});
constexpr auto kWaitAllStepKeys = step_keys(Key{"wait-all", &kWaitAll, kRequired});
constexpr auto kCancelStepKeys = step_keys(Key{"cancel", &kName, kRequired});
constexpr std::array kParallelStepKeys{Key{"parallel", &kStepList, kRequired}, kExtension};

template <const auto& kKeys>
constexpr Rule kMappingOf{.keys = kKeys};

constexpr std::array kStepVariants{
    &kMappingOf<kRunStepKeys>,     &kMappingOf<kActionStepKeys>, &kMappingOf<kWaitStepKeys>,
    &kMappingOf<kWaitAllStepKeys>, &kMappingOf<kCancelStepKeys>, &kMappingOf<kParallelStepKeys>,
};
constexpr Rule kStep{.variants = kStepVariants, .undecided = "a step needs 'run' or 'uses'"};

// Containers

constexpr Rule kRunnerText = kAnyText.seeing(kRunnerNames | kSecrets);
constexpr Rule kRunnerVariables{.other_values = &kRunnerText};
constexpr std::array kCredentialKeys{Key{"username", &kName}, Key{"password", &kName}};
constexpr Rule kCredentials{.keys = kCredentialKeys, .names = kSecrets | kEnv};

constexpr auto container_keys(auto... own) {
  return std::array{
      Key{"image", &kName},
      Key{"options", &kAnyText},
      Key{"env", &kRunnerVariables},
      Key{"ports", &kNameList},
      Key{"volumes", &kNameList},
      Key{"credentials", &kCredentials},
      own...,
  };
}

constexpr auto kContainerKeys = container_keys();
constexpr Rule kContainer{.scalars = kText, .keys = kContainerKeys, .names = kLegNames};
constexpr auto kServiceKeys = container_keys(Key{"entrypoint", &kAnyText}, Key{"command", &kAnyText});
constexpr Rule kService{.scalars = kNonEmptyText, .keys = kServiceKeys};
constexpr Rule kServices{.other_values = &kService, .names = kLegNames};

// Jobs

constexpr Rule kMatrixVector{.items = &kAnything};
constexpr Rule kMatrixFilter{.other_values = &kAnything};
constexpr Rule kMatrixFilters{.items = &kMatrixFilter};
constexpr std::array kMatrixKeys{Key{"include", &kMatrixFilters}, Key{"exclude", &kMatrixFilters}};
constexpr Rule kJobMatrix{.keys = kMatrixKeys, .other_values = &kMatrixVector};
constexpr std::array kStrategyKeys{Key{"matrix", &kJobMatrix}, Key{"fail-fast", &kFlag}, Key{"max-parallel", &kAmount}};
constexpr Rule kJobStrategy{.keys = kStrategyKeys, .names = kJobNames};

constexpr std::array kRunsOnKeys{Key{"group", &kName}, Key{"labels", &kOneOrMoreNames}};
constexpr Rule kRunsOn{.scalars = kNonEmptyText, .items = &kName, .keys = kRunsOnKeys, .names = kLegNames};

constexpr Rule kEnvironmentUrl = kAnyText.seeing(kRunnerNames);
constexpr auto kEnvironmentKeys = std::to_array<Key>({
    {"name", &kAnyText, kRequired},
    {"url", &kEnvironmentUrl},
    {"deployment", &kFlag},
});
constexpr Rule kEnvironment{.scalars = kText, .keys = kEnvironmentKeys, .names = kLegNames};

constexpr Rule kSnapshotCondition = kCondition.seeing(kLegNames);
constexpr auto kSnapshotKeys = std::to_array<Key>({
    {"image-name", &kName, kRequired},
    {"version", &kName},
    {"if", &kSnapshotCondition},
});
constexpr Rule kSnapshot{.scalars = kNonEmptyText, .keys = kSnapshotKeys};

constexpr Rule kJobCondition = kCondition.seeing(kJobNames | kStatusFunctions | kStatusOfJobs);
constexpr Rule kLegText = kAnyText.seeing(kLegNames);
constexpr Rule kLegFlag = kFlag.seeing(kLegNames);
constexpr Rule kLegMinutes = kAmount.seeing(kLegNames);
constexpr Rule kJobEnv = kVariables.seeing(kLegNames | kSecrets);
constexpr Rule kJobConcurrency{.scalars = kNonEmptyText, .keys = kConcurrencyKeys, .names = kLegNames};
constexpr Rule kJobRunDefaults = kRunDefaults.seeing(kLegNames | kEnv);
constexpr std::array kJobDefaultKeys{Key{"run", &kJobRunDefaults}};

constexpr Rule kPassedInputs{.other_values = &kLegText};
constexpr Rule kPassedSecret = kLegText.seeing(kSecrets);
constexpr Rule kPassedSecrets{.words = "inherit", .other_values = &kPassedSecret};

constexpr Rule kRetryCause{.words = "loss failure"};
constexpr Rule kRetryCauses{.words = kRetryCause.words, .items = &kRetryCause};
constexpr std::array kRetryKeys{Key{"times", &kAmount, kRequired}, Key{"on", &kRetryCauses}};
constexpr Rule kJobRetry{.scalars = kNumber, .keys = kRetryKeys};
constexpr std::array kJobExtensionKeys{Key{"retry", &kJobRetry}, Key{"exclude", &kOneOrMoreNames}};
constexpr Rule kJobExtension{.keys = kJobExtensionKeys, .other_values = &kAnything};

constexpr auto job_keys(auto... own) {
  return std::array{
      own...,
      Key{"name", &kLegText},
      Key{"needs", &kOneOrMoreNames},
      Key{"if", &kJobCondition},
      Key{"strategy", &kJobStrategy},
      Key{"concurrency", &kJobConcurrency},
      Key{"permissions", &kPermissions},
      Key{kExtension.name, &kJobExtension},
  };
}

constexpr auto kRunningJobKeys =
    job_keys(Key{"runs-on", &kRunsOn, kRequired}, Key{"steps", &kStepList}, Key{"env", &kJobEnv},
             Key{"defaults", &kMappingOf<kJobDefaultKeys>}, Key{"outputs", &kRunnerVariables},
             Key{"timeout-minutes", &kLegMinutes}, Key{"cancel-timeout-minutes", &kLegMinutes},
             Key{"continue-on-error", &kLegFlag}, Key{"container", &kContainer}, Key{"services", &kServices},
             Key{"environment", &kEnvironment}, Key{"snapshot", &kSnapshot});
constexpr auto kCallingJobKeys =
    job_keys(Key{"uses", &kName, kRequired}, Key{"with", &kPassedInputs}, Key{"secrets", &kPassedSecrets});
constexpr std::array kJobVariants{&kMappingOf<kRunningJobKeys>, &kMappingOf<kCallingJobKeys>};
constexpr Rule kAnyJob{.variants = kJobVariants, .undecided = "a job needs 'runs-on', or 'uses' to call a workflow"};
constexpr Rule kJobsById{.other_values = &kAnyJob};

// The top level

constexpr Rule kRunName = kAnyText.seeing(kRunNames);
constexpr Rule kWorkflowEnv = kVariables.seeing(kRunNames | kSecrets);
constexpr Rule kWorkflowConcurrency{.scalars = kText, .keys = kConcurrencyKeys, .names = kRunNames};
constexpr std::array kWorkflowDefaultKeys{Key{"run", &kRunDefaults}};
constexpr auto kWorkflowKeys = std::to_array<Key>({
    {"on", &kOn, kRequired},
    {"jobs", &kJobsById, kRequired},
    {"name", &kAnyText},
    {"description", &kAnyText},
    {"run-name", &kRunName},
    {"env", &kWorkflowEnv},
    {"defaults", &kMappingOf<kWorkflowDefaultKeys>},
    {"concurrency", &kWorkflowConcurrency},
    {"permissions", &kPermissions},
    kExtension,
});

}  // namespace

constinit const Rule kAnything{.scalars = kText, .items = &kAnything, .other_values = &kAnything};
constinit const Rule kStepList{.items = &kStep};
constinit const Rule kWorkflow{.keys = kWorkflowKeys};

}  // namespace troupe::formats::schema
