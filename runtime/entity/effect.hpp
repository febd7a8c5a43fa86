#pragma once

#include <expected>
#include <functional>
#include <string>
#include <unordered_map>

#include "runtime/entity/rows.hpp"

namespace troupe::entity {

// One try of an effect.
struct EffectCall {
  Address owner;
  uint64_t operation = 0;  // The same for every try.
  Body request;
  bool repeated = false;  // An earlier try may have done some or all of the work.
  const storage::Reader* committed = nullptr;

  // The owner's rows, at least as new as the turn that asked for the effect.
  Rows rows() const { return {owner, *committed}; }
};

struct EffectError {
  std::string message;
  bool permanent = false;  // Trying again cannot help.
};

template <class M>
using EffectResult = std::expected<M, EffectError>;

// The code behind each effect request. It may block, and runs on a thread of its own.
class Effects {
 public:
  // `perform` takes (const Request&, const EffectCall&) and returns an EffectResult of some message.
  template <class Request, class Perform>
  void add(Perform perform) {
    performers_[Request::descriptor()] = [perform = std::move(perform)](const EffectCall& call) -> EffectResult<Body> {
      auto result = perform(static_cast<const Request&>(*call.request), call);
      if (!result) return std::unexpected(std::move(result.error()));
      return make_body(*std::move(result));
    };
  }

  // An exception counts as a failure that is worth another try.
  EffectResult<Body> perform(const EffectCall& call) const try {
    return performers_.at(call.request->GetDescriptor())(call);
  } catch (const std::exception& error) {
    return std::unexpected(EffectError{error.what()});
  }

 private:
  std::unordered_map<const google::protobuf::Descriptor*, std::function<EffectResult<Body>(const EffectCall&)>>
      performers_;
};

}  // namespace troupe::entity
