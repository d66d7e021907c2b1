#include "tensor/ancestry.h"

#include <algorithm>

#include "core/recycler.h"

namespace tercel {

std::shared_ptr<Ancestry> Ancestry::make() {
  return std::allocate_shared<Ancestry>(Recycler<Ancestry, 1024>());
}

Ancestry::Shared Ancestry::merged(const Shared& a, const Shared& b) {
  if (!b || a == b || (a && a->covers(*b))) return a;
  if (!a || b->covers(*a)) return b;
  const std::shared_ptr<Ancestry> both = make();
  both->add(a);
  both->add(b);
  return both;
}

Ancestry::Shared Ancestry::with(const Shared& set, const Tensor& x) {
  if (set && set->lists(life_of(x).born)) return set;
  const std::shared_ptr<Ancestry> larger = make();
  larger->add(set);
  larger->add(x);
  return larger;
}

void Ancestry::add(const Tensor& x) {
  static uint64_t untracked_births = 0;
  uint64_t& born = life_of(x).born;
  if (born == 0) born = ++untracked_births;
  if (!lists(born)) insert({born, Node::pointer_of(x)});
}

void Ancestry::add(const Shared& others) {
  if (!others) return;
  for (const Member& member : std::span(others->members_).first(others->count_)) {
    if (!member.node.expired() && !lists(member.born)) insert(member);
  }
  blur(others->first_blurred_, others->last_blurred_);
}

bool Ancestry::may_hold(const Tensor& x) const {
  const uint64_t born = life_of(x).born;
  return lists(born) || (born >= first_blurred_ && born <= last_blurred_);
}

bool Ancestry::lists(uint64_t born) const {
  return born <= newest_ && std::any_of(members_.begin(), members_.begin() + count_,
                                        [&](const Member& member) { return member.born == born; });
}

bool Ancestry::covers(const Ancestry& other) const {
  if (other.first_blurred_ < first_blurred_ || other.last_blurred_ > last_blurred_) return false;
  return std::ranges::all_of(std::span(other.members_).first(other.count_), [&](const Member& one) {
    return (one.born >= first_blurred_ && one.born <= last_blurred_) || lists(one.born) ||
           one.node.expired();
  });
}

void Ancestry::insert(const Member& member) {
  newest_ = std::max(newest_, member.born);
  if (count_ < capacity) {
    members_[count_++] = member;
    return;
  }
  Member& oldest = *std::ranges::min_element(members_, {}, &Member::born);
  const uint64_t forgotten = std::min(oldest.born, member.born);
  blur(forgotten, forgotten);
  if (forgotten != member.born) oldest = member;
}

void Ancestry::blur(uint64_t first, uint64_t last) {
  first_blurred_ = std::min(first_blurred_, first);
  last_blurred_ = std::max(last_blurred_, last);
}

}  // namespace tercel
