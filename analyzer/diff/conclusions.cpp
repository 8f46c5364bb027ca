#include "analyzer/diff/conclusions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <utility>

#include "analyzer/diff/headline.h"
#include "analyzer/model/pass_names.h"

namespace layertrace::diff {
namespace {

std::string percent(double fraction) { return humanize(std::abs(fraction), Unit::kShare); }

std::string longer_or_less(double change) {
  return fmt::format("{} {}", percent(change), change > 0 ? "longer" : "less time");
}

std::string step_noun(const GroupChange& group) { return group.name == "all" ? "step" : group.name + " step"; }

struct Cause {
  Subject subject;
  const PartChange* part;
};

/// Work on the GPU comes first, since the host may only be waiting for it. A layer wins a tie with its kernel.
std::vector<Cause> causes_in(const GroupChange& group) {
  std::vector<Cause> causes;
  for (const PartChanges* list : {&group.gpu, &group.kernels, &group.host}) {
    for (const PartChange& part : list->parts) {
      if (part.is_cause) causes.push_back({list->subject, &part});
    }
  }
  std::ranges::stable_sort(causes, std::greater(), [](const Cause& cause) {
    constexpr std::array kPreferences{1.0, 2.2, 2.0};  // by Subject
    return std::abs(cause.part->added_time) * kPreferences[static_cast<std::size_t>(cause.subject)];
  });
  return causes;
}

Conclusion about_cause(const GroupChange& group, const Cause& cause, Shortener shorten) {
  const PartChange& part = *cause.part;
  const Change& change = part.change;
  const std::string name = describe(cause.subject, part, shorten);
  const bool has_gpu = !group.gpu.parts.empty();
  const char* where = cause.subject == Subject::kLayerGpu ? " on the GPU" : "";
  if (cause.subject == Subject::kLayerHost && has_gpu) where = " on the host";
  const std::string span = group.name.empty() ? "the run" : "a " + step_noun(group);
  Conclusion conclusion{change.verdict, cause.subject == Subject::kKernel ? "kernel" : "layer",
                        cause.subject == Subject::kKernel ? split_kernel_key(part.key).front() : part.key};
  conclusion.is_change = change.verdict != Verdict::kUnknown;
  conclusion.is_loss = part.added_time > 0;
  const std::optional<double> raw = change.relative();
  if (!raw) {
    conclusion.brief = fmt::format("{} is {}", name, change.now ? "new" : "gone");
    conclusion.message = fmt::format("{}: {} of {}{}.", capitalized(conclusion.brief),
                                     humanize(std::abs(part.added_time), Unit::kNanos), span, where);
    return conclusion;
  }
  const double net = part.net_change.value_or(*raw);
  conclusion.brief = fmt::format("{} takes {}{}", name, longer_or_less(net), where);
  conclusion.message = capitalized(conclusion.brief);
  if (std::abs(part.others_change) >= 0.01)
    conclusion.message += fmt::format(", net of the {:+.1f}% by which the others moved", part.others_change * 100);
  const std::string medians = from_and_to(change, Unit::kNanos);
  conclusion.message += part.net_change
                            ? fmt::format(". In {} its lower quartile went from {}, and its median from {}.", span,
                                          from_and_to(part.quartile, Unit::kNanos), medians)
                            : fmt::format(". In {} it went from {}.", span, medians);
  if (!conclusion.is_change) conclusion.message += " That may be noise.";
  return conclusion;
}

Conclusion about_steps(const GroupChange& group, bool of_kernels) {
  const Change& change = of_kernels ? group.kernel_time : group.duration;
  const std::string noun = fmt::format("{}{}", step_noun(group), of_kernels ? "'s kernel time" : "");
  Conclusion conclusion{change.verdict, "steps", group.name};
  conclusion.is_change = change.is_real();
  conclusion.is_loss = change.loss() > 0;
  if (!change.base || !change.now) {
    conclusion.message = fmt::format("Only the {} run has a {}.", change.base ? "base" : "new", step_noun(group));
    return conclusion;
  }
  const std::optional<double> relative = change.relative();
  conclusion.brief = fmt::format(
      "{} {}",
      of_kernels ? fmt::format("a {}'s kernels take", step_noun(group)) : fmt::format("a {} takes", step_noun(group)),
      relative ? longer_or_less(*relative) : "longer");
  conclusion.message = fmt::format("The median {} went from {}", noun, from_and_to(change, Unit::kNanos));
  if (relative) conclusion.message += fmt::format(", {:+.1f}%", *relative * 100);
  if (change.noise) {
    conclusion.message += fmt::format(", which is {} noise ({})",
                                      change.is_real() || change.verdict == Verdict::kDrift ? "beyond" : "within",
                                      percent(*change.noise));
  } else if (change.verdict == Verdict::kUnknown) {
    conclusion.message += ", in too few steps to judge";
  }
  conclusion.message += '.';
  const std::optional<double> pace = (of_kernels ? group.kernels : group.host).pace;
  const bool is_of_all = pace && relative && *pace / std::log1p(*relative) > 0.5;
  if (change.verdict == Verdict::kDrift && is_of_all) {
    conclusion.message += of_kernels ? " Most kernels moved alike, as they do when the GPU's clock differs."
                                     : " Most layers moved alike, as they do when the machine's speed differs. A "
                                       "change to all of the code would look the same.";
  } else if (change.verdict == Verdict::kDrift) {
    conclusion.message +=
        " It comes from stalls in some steps, as on a busy machine, or from changes too small to name.";
  } else if (change.is_real() && pace && !of_kernels && !group.kernel_time.is_real() && group.host.explained() == 0) {
    conclusion.message += " No layer explains it.";
  } else if (change.is_real() && !pace && !of_kernels && group.kernels.parts.empty()) {
    conclusion.message += " There are too few layers to tell that from a change in the machine's speed.";
  }
  return conclusion;
}

/// ", most of it at f()" for the stack or file that makes up half of the difference.
std::string place_of(const Figure& figure, const Comparison& comparison) {
  const auto explains = [&](const Change& part) {
    return part.verdict != Verdict::kUnknown && part.loss() / figure.change.loss() > 0.5;
  };
  for (const StackChange& stack : comparison.stacks) {
    if ((figure.name == stack.figure || figure.name == stack.space + "_" + stack.figure) && explains(stack.change))
      return ", most of it from " + describe_site(stack.stack.frames());
  }
  for (const FileChange& file : comparison.files) {
    if (figure.name == file.figure && explains(file.change)) return ", most of it in " + file.path;
  }
  return "";
}

Conclusion about_figure(const Figure& figure, const Comparison& comparison) {
  const Change& change = figure.change;
  const std::string brief = fmt::format("{} {} from {}", figure.name, change.now > change.base ? "rose" : "fell",
                                        from_and_to(change, figure.unit));
  return {change.verdict, "figure",         figure.name, brief, brief + place_of(figure, comparison) + ".",
          true,           change.loss() > 0};
}

/// Adds its conclusions, and returns a clause for the headline if something in it changed.
std::string add_group(const GroupChange& group, Shortener shorten, std::vector<Conclusion>& list) {
  const std::size_t most_guesses = list.empty() ? 3 : 0;  // for a lesser group they would only distract
  std::optional<Conclusion> steps;
  if (!group.name.empty()) {
    list.push_back(about_steps(group, false));
    if (list.back().is_change) steps = list.back();
  }
  if (group.kernel_time.base > 0 && group.kernel_time.now > 0) {
    list.push_back(about_steps(group, true));
    if (!steps && list.back().is_change) steps = list.back();
  }
  std::string clause = steps ? steps->brief : "";
  std::size_t guesses = 0;
  bool is_first = true;
  for (const Cause& cause : causes_in(group)) {
    const Conclusion conclusion = about_cause(group, cause, shorten);
    if (!conclusion.is_change && ++guesses > most_guesses) continue;
    list.push_back(conclusion);
    if (!conclusion.is_change || (steps && steps->is_loss != conclusion.is_loss) || !std::exchange(is_first, false))
      continue;
    clause += (steps ? ", and " : "") + conclusion.brief;
  }
  return clause;
}

}  // namespace

std::string capitalized(std::string text) {
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

std::string describe(Subject subject, const PartChange& part, Shortener shorten) {
  constexpr std::size_t kLongestName = 60;
  if (subject != Subject::kKernel) return "layer " + part.key;
  const auto [full_name, shape, block] = split_kernel_key(part.key);
  std::string name = shorten(full_name);
  if (name.size() > kLongestName) name = fmt::format("{}...", name.substr(0, kLongestName - 3));
  return fmt::format("kernel {}{}", name.empty() ? "with no name" : name,
                     shape == "0x0x0" ? "" : " (grid " + shape + ")");
}

std::string from_and_to(const Change& change, Unit unit) {
  return fmt::format("{} to {}", humanize(change.base.value_or(0), unit), humanize(change.now.value_or(0), unit));
}

Conclusions conclude(const Comparison& comparison, Shortener shorten) {
  Conclusions conclusions;
  std::vector<Conclusion>& list = conclusions.list;
  std::string clause;
  for (const GroupChange& group : comparison.groups) {
    const std::string own = add_group(group, shorten, list);
    if (clause.empty()) clause = own;
  }
  // Steps whose inside was not seen change with the layers of those that were profiled.
  if (comparison.groups.front().name.find(kUnprofiledSuffix) != std::string::npos && list.front().is_change) {
    const auto cause = std::ranges::find_if(list, [&](const Conclusion& one) {
      return one.is_of_part() && one.is_change && one.is_loss == list.front().is_loss;
    });
    if (cause != list.end()) clause += ", and " + cause->brief;
  }
  // The other figures of steps would only say it again.
  const bool steps_changed = std::ranges::any_of(comparison.groups, [](const GroupChange& group) {
    return group.duration.is_real() || group.kernel_time.is_real();
  });
  for (const Figure& figure : comparison.figures) {
    if (!figure.change.is_real() || (steps_changed && figure.change.noise && figure.unit != Unit::kCount)) continue;
    list.push_back(about_figure(figure, comparison));
    if (clause.empty()) clause = list.back().brief;
  }
  for (const LoadChange& load : comparison.loads)
    list.push_back({Verdict::kUnknown, "figure", load.cache_clause.empty() ? "read_and_load_ns" : "storage_bytes", "",
                    load.message});

  sum_up(comparison, clause, conclusions);
  return conclusions;
}

}  // namespace layertrace::diff
