#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "plugins/calls.h"
#include "plugins/plugins.h"

namespace tercel::plugins {

/// A model's files as a plug-in takes them, for the length of one call.
class LentModel {
 public:
  explicit LentModel(const ModelOrigin& origin);
  LentModel(const LentModel&) = delete;
  LentModel& operator=(const LentModel&) = delete;
  ~LentModel();

  static LentModel& behind(const TercelPluginModel* model) {
    return *static_cast<LentModel*>(model->host);
  }
  const TercelPluginModel* get() const { return &model_; }

  /// Throws if the call failed, or if what the engine read may not have been the model.
  void check(TercelPluginStatus status);

  Outcome outcome;
  /// What the plug-in has declared.
  Signature signature;

 private:
  const std::filesystem::path& path(bool must_be_copy);
  std::filesystem::path path_in_place() const;
  void make_copy();

  ModelOrigin origin_;
  std::string encoding_;
  std::deque<Mapping> mappings_;
  std::vector<std::string> locations_;
  std::vector<TercelPluginFile> files_;
  TercelPluginModel model_{};

  // These are empty until the plug-in asks for them.
  std::filesystem::path original_;
  std::filesystem::path copy_;
  std::filesystem::path copy_folder_;
};

}  // namespace tercel::plugins
