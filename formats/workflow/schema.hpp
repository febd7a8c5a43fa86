// The syntax of GitHub Actions workflows as constant tables, which cost nothing at start-up.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace troupe::formats::schema {

// A set of the contexts and special functions that expressions may use.
using Names = uint32_t;
inline constexpr Names kGithub = 1U << 0U;
inline constexpr Names kInputs = 1U << 1U;
inline constexpr Names kVars = 1U << 2U;
inline constexpr Names kNeeds = 1U << 3U;
inline constexpr Names kStrategy = 1U << 4U;
inline constexpr Names kMatrix = 1U << 5U;
inline constexpr Names kSecrets = 1U << 6U;
inline constexpr Names kSteps = 1U << 7U;
inline constexpr Names kJob = 1U << 8U;
inline constexpr Names kRunner = 1U << 9U;
inline constexpr Names kEnv = 1U << 10U;
inline constexpr Names kJobs = 1U << 11U;
inline constexpr Names kHashFiles = 1U << 12U;
inline constexpr Names kStatusFunctions = 1U << 13U;
inline constexpr Names kStatusOfJobs = 1U << 14U;  // success('a') and failure('a')

inline constexpr Names kRunNames = kGithub | kInputs | kVars;

// A set of the scalars that a rule accepts. Any scalar converts to text.
using Scalars = uint8_t;
inline constexpr Scalars kNull = 1U << 0U;
inline constexpr Scalars kBool = 1U << 1U;
inline constexpr Scalars kNumber = 1U << 2U;
inline constexpr Scalars kText = 1U << 3U;
inline constexpr Scalars kNonEmptyText = 1U << 4U;

struct Rule;

struct Key {
  std::string_view name;
  const Rule* rule = nullptr;
  bool required = false;
};

// What one value may be. It is enough to fit any of the forms that are set.
struct Rule {
  Scalars scalars = 0;
  std::string_view words;                 // One of these, which spaces separate.
  std::span<const Key> words_from;        // The name of one of these keys.
  const Rule* items = nullptr;            // A sequence of these.
  std::span<const Key> keys;              // A mapping with these keys,
  const Rule* other_values = nullptr;     // and any other key with such a value.
  std::span<const Rule* const> variants;  // The one of these mappings whose first key is present.
  std::string_view undecided;             // What to say if none is.

  Names names = 0;            // Adds to what expressions may use, here and below. With none, there may be none.
  bool is_condition = false;  // Text is an expression even without `${{ }}`.

  constexpr Rule seeing(Names more) const {
    Rule result = *this;
    result.names |= more;
    return result;
  }
};

inline constexpr bool kRequired = true;

inline constexpr Rule kAnyText{.scalars = kText};
inline constexpr Rule kName{.scalars = kNonEmptyText};
inline constexpr Rule kFlag{.scalars = kBool};
inline constexpr Rule kNameList{.items = &kName};
inline constexpr Rule kOneOrMoreNames{.scalars = kNonEmptyText, .items = &kName};

extern const Rule kAnything;

// The value of `on`.
extern const Rule kOn;

// A whole file.
extern const Rule kWorkflow;

}  // namespace troupe::formats::schema
