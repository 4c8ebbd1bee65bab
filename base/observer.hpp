#pragma once

#include <vector>

#include "base/types.hpp"

namespace beamsim {

template <class Kind>
class ObserverList;

/// Base of one `Kind` of observer. An observer leaves its list as it is destroyed, and the list may also be
/// destroyed first.
template <class Kind>
class Observer : NonCopyable {
 public:
  virtual ~Observer() { stop_observing(); }

  void stop_observing() {
    if (list_ != nullptr) std::erase(list_->observers_, this);
    list_ = nullptr;
  }

 private:
  friend Kind;
  friend ObserverList<Kind>;

  Observer() = default;

  ObserverList<Kind>* list_ = nullptr;
};

template <class Kind>
class ObserverList : NonCopyable {
 public:
  ~ObserverList() {
    for (Observer<Kind>* observer : observers_) observer->list_ = nullptr;
  }

  /// An observer is in one list at a time.
  void add(Observer<Kind>& observer) {
    observer.stop_observing();
    observer.list_ = this;
    observers_.push_back(&observer);
  }

  bool empty() const { return observers_.empty(); }

  /// Calls `event` on each observer, in the order they were added. During a replay, it calls only those that
  /// ask to hear replays.
  template <class Event, class... Arguments>
  void notify(bool is_replay, Event event, const Arguments&... arguments) const {
    for (Observer<Kind>* entry : observers_) {
      auto* observer = static_cast<Kind*>(entry);
      if (!is_replay || observer->hears_replays()) (observer->*event)(arguments...);
    }
  }

 private:
  friend Observer<Kind>;

  std::vector<Observer<Kind>*> observers_;
};

}  // namespace beamsim
