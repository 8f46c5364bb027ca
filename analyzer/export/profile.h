#pragma once

// Amounts by stack, for pprof and flame graphs.

#include <map>

#include "analyzer/export/destination.h"
#include "analyzer/export/export.h"

namespace layertrace::exports {

struct Profile {
  /// Its views are of the report, or of `paths`.
  struct Sample {
    Cell stack;
    std::int64_t count;
    std::int64_t amount;
    std::string_view layer;  // a path
    std::string_view space;
    std::string_view kind;  // of a leak, or what was running
  };

  /// Innermost first. Layers and other stand-ins have no module.
  std::vector<Frame> frames_of(const Sample& sample) const;

  ProfileKind kind;
  bool by_layer;
  std::vector<Sample> samples;
  std::vector<std::string> comments;  // for the file
  std::vector<std::string> notes;     // for the user
  Nanos duration = 0;
  Nanos period = 0;  // of CPU samples, if it is the same in all processes

  std::map<std::string, std::vector<std::string_view>, std::less<>> paths;  // with their names, innermost first
};

/// Plays the source. The report must outlast the profile. Throws Error if what is asked for was not recorded.
Profile make_profile(const Request& request, const Input& input, Tables& report);

void write_pprof(const Profile& profile, const Destination& destination, const Progress& progress);
void write_folded(const Profile& profile, const Destination& destination, const Progress& progress);

/// Calls `visit` with each sample and its frames.
void for_each_sample(const Profile& profile, const Progress& progress,
                     const std::function<void(const Profile::Sample&, const std::vector<Frame>&)>& visit);

/// The function's name, or else the address.
std::string label_of(const Frame& frame);

}  // namespace layertrace::exports
