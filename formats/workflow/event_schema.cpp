#include <algorithm>
#include <array>
#include <cstddef>

#include "formats/workflow/schema.hpp"

namespace troupe::formats::schema {
namespace {

// Lets a list of words be a template argument, so that each event's rules are one line.
template <size_t kSize>
struct Words {
  constexpr Words(const char (&literal)[kSize]) { std::ranges::copy(literal, characters.begin()); }
  constexpr std::string_view view() const { return {characters.data(), kSize - 1}; }

  std::array<char, kSize> characters{};
};

template <Words kWords>
constexpr Rule kActivity{.words = kWords.view()};
template <Words kWords>
constexpr Rule kActivities{.words = kWords.view(), .items = &kActivity<kWords>};
template <Words kWords>
constexpr std::array kTypesKey{Key{"types", &kActivities<kWords>}};

// An event whose only filter is `types`.
template <Words kWords>
constexpr Rule kTyped{.scalars = kNull, .keys = kTypesKey<kWords>};

template <const auto& kFilters>
constexpr Rule kFiltered{.scalars = kNull, .keys = kFilters};

constexpr Rule kUnfiltered{.scalars = kNull};
constexpr Rule kEdited = kTyped<"created edited deleted">;

constexpr Key kBranches{"branches", &kOneOrMoreNames};
constexpr Key kBranchesIgnore{"branches-ignore", &kOneOrMoreNames};
constexpr Key kPaths{"paths", &kOneOrMoreNames};
constexpr Key kPathsIgnore{"paths-ignore", &kOneOrMoreNames};

constexpr std::array kPushFilters{
    kBranches,
    kBranchesIgnore,
    kPaths,
    kPathsIgnore,
    Key{"tags", &kOneOrMoreNames},
    Key{"tags-ignore", &kOneOrMoreNames},
};
constexpr Rule kPullRequestTypes = kActivities<
    "opened edited closed reopened synchronize assigned unassigned labeled unlabeled locked unlocked "
    "milestoned demilestoned converted_to_draft ready_for_review review_requested review_request_removed "
    "enqueued dequeued auto_merge_enabled auto_merge_disabled stacked">;
constexpr std::array kPullRequestFilters{
    Key{"types", &kPullRequestTypes}, kBranches, kBranchesIgnore, kPaths, kPathsIgnore,
};
constexpr std::array kMergeGroupFilters{Key{"types", &kActivities<"checks_requested">}, kBranches, kBranchesIgnore};
constexpr std::array kWorkflowRunFilters{
    Key{"types", &kActivities<"requested in_progress completed">},
    Key{"workflows", &kOneOrMoreNames},
    kBranches,
    kBranchesIgnore,
};
constexpr std::array kImageVersionFilters{
    Key{"types", &kActivities<"created ready deleted">},
    Key{"names", &kOneOrMoreNames},
    Key{"versions", &kOneOrMoreNames},
};
constexpr std::array kRepositoryDispatchFilters{Key{"types", &kNameList}};

constexpr Rule kIssues = kTyped<
    "opened edited closed reopened deleted transferred pinned unpinned assigned unassigned labeled unlabeled "
    "locked unlocked milestoned demilestoned typed untyped field_added field_removed">;
constexpr Rule kDiscussion = kTyped<
    "created edited deleted transferred pinned unpinned labeled unlabeled locked unlocked answered unanswered "
    "category_changed">;

constexpr std::array kCronKeys{Key{"cron", &kName, kRequired}, Key{"timezone", &kName}};
constexpr Rule kCron{.keys = kCronKeys};
constexpr Rule kSchedule{.items = &kCron};

constexpr Key kDescription{"description", &kAnyText};
constexpr Key kIsRequired{"required", &kFlag};

constexpr Rule kDispatchInputType{.words = "string boolean number choice environment"};
constexpr Rule kOptions{.items = &kAnyText};
constexpr std::array kDispatchInputKeys{
    kDescription, kIsRequired, Key{"type", &kDispatchInputType}, Key{"default", &kAnyText}, Key{"options", &kOptions},
};
constexpr Rule kDispatchInput{.keys = kDispatchInputKeys};
constexpr Rule kDispatchInputs{.other_values = &kDispatchInput};
constexpr std::array kDispatchKeys{Key{"inputs", &kDispatchInputs}};

constexpr Rule kCallInputType{.words = "string boolean number"};
constexpr Rule kCallInputDefault = kAnyText.seeing(kRunNames);
constexpr std::array kCallInputKeys{
    kDescription,
    kIsRequired,
    Key{"type", &kCallInputType, kRequired},
    Key{"default", &kCallInputDefault},
};
constexpr Rule kCallInput{.keys = kCallInputKeys};
constexpr Rule kCallInputs{.other_values = &kCallInput};

constexpr std::array kCallSecretKeys{kDescription, kIsRequired};
constexpr Rule kCallSecret{.scalars = kNull, .keys = kCallSecretKeys};
constexpr Rule kCallSecrets{.other_values = &kCallSecret};

constexpr Rule kCallOutputValue = kAnyText.seeing(kRunNames | kJobs);
constexpr std::array kCallOutputKeys{kDescription, Key{"value", &kCallOutputValue, kRequired}};
constexpr Rule kCallOutput{.keys = kCallOutputKeys};
constexpr Rule kCallOutputs{.other_values = &kCallOutput};

constexpr std::array kCallKeys{Key{"inputs", &kCallInputs}, Key{"secrets", &kCallSecrets},
                               Key{"outputs", &kCallOutputs}};

// The most used come first, since a message lists only some.
constexpr auto kEvents = std::to_array<Key>({
    {"push", &kFiltered<kPushFilters>},
    {"pull_request", &kFiltered<kPullRequestFilters>},
    {"workflow_dispatch", &kFiltered<kDispatchKeys>},
    {"schedule", &kSchedule},
    {"workflow_call", &kFiltered<kCallKeys>},
    {"workflow_run", &kFiltered<kWorkflowRunFilters>},
    {"release", &kTyped<"created edited deleted published unpublished prereleased released">},
    {"merge_group", &kFiltered<kMergeGroupFilters>},
    {"repository_dispatch", &kFiltered<kRepositoryDispatchFilters>},
    {"pull_request_target", &kFiltered<kPullRequestFilters>},
    {"pull_request_review", &kTyped<"submitted edited dismissed">},
    {"pull_request_review_comment", &kEdited},
    {"pull_request_comment", &kEdited},
    {"issues", &kIssues},
    {"issue_comment", &kEdited},
    {"branch_protection_rule", &kEdited},
    {"check_run", &kTyped<"created completed rerequested requested_action">},
    {"check_suite", &kTyped<"completed">},
    {"create", &kUnfiltered},
    {"delete", &kUnfiltered},
    {"deployment", &kUnfiltered},
    {"deployment_status", &kUnfiltered},
    {"discussion", &kDiscussion},
    {"discussion_comment", &kEdited},
    {"fork", &kUnfiltered},
    {"gollum", &kUnfiltered},
    {"image_version", &kFiltered<kImageVersionFilters>},
    {"label", &kEdited},
    {"milestone", &kTyped<"created edited deleted opened closed">},
    {"page_build", &kUnfiltered},
    {"project", &kTyped<"created edited deleted closed reopened">},
    {"project_card", &kTyped<"created edited deleted moved converted">},
    {"project_column", &kTyped<"created updated deleted moved">},
    {"public", &kUnfiltered},
    {"registry_package", &kTyped<"published updated">},
    {"status", &kUnfiltered},
    {"watch", &kTyped<"started">},
});
constexpr Rule kEventName{.words_from = kEvents};

}  // namespace

constinit const Rule kOn{.words_from = kEvents, .items = &kEventName, .keys = kEvents};

}  // namespace troupe::formats::schema
