#include "actors/node/membership.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "storage/file.hpp"

namespace troupe::actors {
namespace {

constexpr const char* kIdentityFile = "identity";
constexpr const char* kCredentialFile = "credential";
constexpr const char* kViewFile = "view";

template <class M>
M read_if_there(const std::filesystem::path& directory, const char* name) {
  const std::filesystem::path file = directory / name;
  M message;
  if (!directory.empty() && exists(file) && !message.ParseFromString(storage::read_file(file))) {
    throw std::runtime_error(file.string() + " is damaged");
  }
  return message;
}

}  // namespace

bool is_node_name(std::string_view text) { return RE2::FullMatch(text, R"([\w.-]{1,63})"); }

Membership::Membership(std::filesystem::path directory)
    : directory_(std::move(directory)),
      identity_(read_if_there<v1::NodeIdentity>(directory_, kIdentityFile)),
      view_(std::make_shared<v1::ClusterView>(read_if_there<v1::ClusterView>(directory_, kViewFile))),
      others_(std::make_shared<Contacts>()) {
  const auto stored = read_if_there<v1::NodeCredential>(directory_, kCredentialFile);
  credential_ = {stored.certificate(), stored.key()};
  if (!credential_.certificate.empty()) certificate_ = security::inspect(credential_.certificate);
  connect([](const Contact&) { return false; });
}

void Membership::store(const char* file, std::string_view content) const {
  if (!directory_.empty()) storage::replace_file(directory_ / file, content);
}

v1::NodeIdentity Membership::identity() const {
  const std::scoped_lock lock(mutex_);
  return identity_;
}

std::string Membership::name() const {
  const std::scoped_lock lock(mutex_);
  return identity_.name();
}

std::optional<security::CertificateFacts> Membership::certificate() const {
  const std::scoped_lock lock(mutex_);
  return certificate_;
}

void Membership::amend_identity(const std::function<void(v1::NodeIdentity&)>& amend) {
  const std::scoped_lock changing(changing_);
  v1::NodeIdentity amended = identity();
  amend(amended);
  store(kIdentityFile, amended.SerializeAsString());
  const std::scoped_lock lock(mutex_);
  identity_ = std::move(amended);
}

security::Credential Membership::credential() const {
  const std::scoped_lock lock(mutex_);
  return credential_;
}

void Membership::accept(const security::Credential& credential) {
  const std::scoped_lock changing(changing_);
  v1::NodeCredential stored;
  stored.set_certificate(credential.certificate);
  stored.set_key(credential.key);
  store(kCredentialFile, stored.SerializeAsString());
  auto facts = security::inspect(credential.certificate);
  {
    const std::scoped_lock lock(mutex_);
    credential_ = credential;
    certificate_ = std::move(facts);
  }
  connect([](const Contact&) { return false; });
}

std::shared_ptr<const v1::ClusterView> Membership::view() const {
  const std::scoped_lock lock(mutex_);
  return view_;
}

void Membership::accept(const v1::ClusterView& view) {
  const std::scoped_lock changing(changing_);
  const std::shared_ptr<const v1::ClusterView> known = this->view();
  if (!known->id().empty() && known->id() != view.id()) return;
  if (std::pair(view.incarnation(), view.version()) <= std::pair(known->incarnation(), known->version())) return;
  store(kViewFile, view.SerializeAsString());
  {
    const std::scoped_lock lock(mutex_);
    view_ = std::make_shared<v1::ClusterView>(view);
  }
  connect([&](const Contact&) { return view.authority() == known->authority(); });
}

std::shared_ptr<const Membership::Contacts> Membership::others() const {
  const std::scoped_lock lock(mutex_);
  return others_;
}

std::optional<Membership::Contact> Membership::contact(std::string_view name) const {
  const std::shared_ptr<const Contacts> all = others();
  const auto found = std::ranges::find(*all, name, &Contact::name);
  return found == all->end() ? std::nullopt : std::optional(*found);
}

void Membership::redial(const std::string& name) {
  const std::scoped_lock changing(changing_);
  connect([&](const Contact& contact) { return contact.name != name; });
}

void Membership::close() {
  const std::scoped_lock changing(changing_);
  closed_ = true;
  for (const Contact& contact : *others_) {
    contact.control->close();
    contact.bulk->close();
  }
}

void Membership::connect(const std::function<bool(const Contact&)>& keep) {
  if (closed_) return;
  auto contacts = std::make_shared<Contacts>();
  for (const v1::Member& member : view_->members()) {
    const std::string& address = member.addresses().api();
    if (member.name() == identity_.name() || address.empty() || credential_.certificate.empty()) continue;
    std::optional<Contact> known = contact(member.name());
    if (!known || known->address != address || !keep(*known)) {
      const security::Profile profile{{address}, view_->authority(), credential_};
      known = {member.name(), address, false, std::make_shared<Remote>(profile), std::make_shared<Remote>(profile)};
    }
    known->voter = member.seat() == v1::Member::VOTER;
    contacts->push_back(*std::move(known));
  }
  {
    const std::scoped_lock lock(mutex_);
    others_ = std::move(contacts);
  }
  for (const auto& notice : notices_) notice();
}

}  // namespace troupe::actors
