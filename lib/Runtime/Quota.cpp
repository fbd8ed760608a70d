//===- Quota.cpp - The CPU time that control groups allow -----------------===//
//
// /proc/self/cgroup names the process's group in each hierarchy, and
// /proc/self/mountinfo says which part of a hierarchy is mounted where. See
// cgroups(7) and proc_pid_mountinfo(5).
//
//===----------------------------------------------------------------------===//

#include "refold/Runtime/Quota.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

using namespace refold;

/// Empty if the file cannot be read. Streams would bloat each emitted library.
static std::string readFile(const std::string &path) {
  std::string text;
  if (std::FILE *file = std::fopen(path.c_str(), "re")) {
    for (int c; (c = std::getc(file)) != EOF;)
      text += static_cast<char>(c);
    std::fclose(file);
  }
  return text;
}

static std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> parts(1);
  for (char c : text) {
    if (c == separator)
      parts.emplace_back();
    else
      parts.back() += c;
  }
  return parts;
}

static bool listsCpu(const std::string &controllers) {
  return std::ranges::count(split(controllers, ','), "cpu");
}

/// mountinfo writes a space or a backslash in a path as `\` and three digits.
static std::string unescape(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    auto code = std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

/// The path of this process's group, from a line "id:controllers:path".
static std::string findGroup(const std::string &groups, bool isV2) {
  for (const std::string &line : split(groups, '\n')) {
    std::vector<std::string> fields = split(line, ':');
    if (fields.size() >= 3 && (isV2 ? fields[1].empty() : listsCpu(fields[1])))
      return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return "";
}

/// A group with no quota has "max" or -1 in its place.
static int64_t readQuota(const std::string &folder, bool isV2) {
  std::string text = isV2 ? readFile(folder + "/cpu.max")
                          : readFile(folder + "/cpu.cfs_quota_us") +
                                readFile(folder + "/cpu.cfs_period_us");
  char *rest;
  int64_t quota = std::strtoll(text.c_str(), &rest, 10);
  int64_t period = std::strtoll(rest, nullptr, 10);
  return quota > 0 && period > 0 ? 1 + (quota - 1) / period : INT64_MAX;
}

int64_t runtime::findCpuQuota(const std::string &root) {
  int64_t least = INT64_MAX;
  std::string groups = readFile(root + "/proc/self/cgroup");
  for (const std::string &line :
       split(readFile(root + "/proc/self/mountinfo"), '\n')) {
    // id parent device top mount-point options ... - type source options
    std::vector<std::string> fields = split(line, ' ');
    if (fields.size() < 10)
      continue;
    const std::string &type = fields.end()[-3];
    bool isV2 = type == "cgroup2";
    if (!isV2 && !(type == "cgroup" && listsCpu(fields.back())))
      continue;

    // A container sees only the groups from `top` down.
    std::string top = fields[3] == "/" ? "" : unescape(fields[3]);
    std::string group = findGroup(groups, isV2) + "/";
    std::string folder = root + unescape(fields[4]);
    std::string below =
        group.starts_with(top + "/") && !group.starts_with("/../")
            ? group.substr(top.size())
            : "";
    for (const std::string &name : split(below, '/')) {
      folder += "/" + name;
      least = std::min(least, readQuota(folder, isV2));
    }
  }
  return least;
}
