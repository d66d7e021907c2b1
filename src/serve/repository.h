#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "serve/discovery.h"
#include "serve/service.h"
#include "serve/snapshot.h"

namespace tercel::serve {

/// The models by name, and the one thread that loads and replaces them. See `Service`.
class Repository {
 public:
  explicit Repository(const Settings& settings);
  ~Repository() { stop(); }

  std::vector<ModelStatus> index() const;
  std::shared_ptr<const ModelInfo> find(std::string_view name, std::string_view version) const;

  void load(std::string name, Service::Loaded done);
  void unload(std::string name, Service::Loaded done);
  void load_all();
  void stop();

 private:
  /// A model's files, as the last attempt to load it found them, and as the last look did.
  struct Watch {
    std::vector<Location> locations;
    Stamps tried;
    Stamps seen;
    bool is_unloaded = false;
  };

  struct Task {
    std::function<void()> work;
    Service::Loaded done;
  };

  void enqueue(Task task);

  // Once the constructor has returned, these run on the loading thread.
  void serve_tasks();
  void replace(const std::string& name, const std::vector<Location>& locations);
  void try_to_replace(const std::string& name, const std::vector<Location>& locations);
  void look_for_changes();
  ModelStatus status_of(const std::string& name) const;
  void publish(ModelStatus status);

  const Settings& settings_;
  std::map<std::string, Watch> watches_;

  mutable std::mutex mutex_;
  std::map<std::string, ModelStatus, std::less<>> models_;
  std::deque<Task> tasks_;
  bool stopped_ = false;
  std::condition_variable task_came_;
  std::jthread thread_;
};

}  // namespace tercel::serve
