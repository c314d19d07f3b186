// Tuning files: their format, merging, and what races, kills and a full disk leave of them.
#include "tile/launch/tuning/results.h"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/testing.h"
#include "tile/core/concat.h"

namespace tile::testing {
namespace {

using namespace tuning;

const std::string version1 = "tests/tuning/version1.tuning.json";

Result result(const std::string& key, std::vector<Trial> trials = {{"a", 1}}, const char* date = "1",
              const char* sizes = "N=1") {
  return {{"k", "", "hash", "GPU", "sm_75", 0, false, key}, sizes, date, std::move(trials)};
}

Status add(const std::string& path, const std::string& key) {
  return update_results(path, [&key](Results& all) { all.merge(result(key)); });
}

Results read(const std::string& path) {
  Results results;
  CHECK(read_results(path, results).message() == "");
  return results;
}

pid_t start_child(const std::function<bool()>& work) {
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) ::_exit(work() ? 0 : 1);
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return status;
}

TEST_CASE("a version 1 file always opens") {
  const Results results = read(version1);
  REQUIRE(results.all().size() == 2);
  const Result* first = results.find(
      {"first", "T=f16", "0123456789abcdef0123456789abcdef", "Some GPU", "sm_86", 2, true, "M<=4096 N<=512"});
  REQUIRE(first != nullptr);
  REQUIRE(first->trials.size() == 3);
  CHECK(first->sizes == "M=4000 N=300");
  CHECK(first->trials[0].candidate == "B=128 warps=8");
  CHECK(first->trials[0].time == 10.25);
  CHECK_CONTAINS(first->trials[2].error, "should be 2");
  CHECK(results.all()[1].trials[0].time == 500);
}

TEST_CASE("a file is written as it was read, through a link too") {
  const TempFolder folder;
  write_text(folder / "real", "");
  REQUIRE(::symlink("real", (folder / "link").c_str()) == 0);
  CHECK(update_results(
            folder / "link", [](Results& all) { all = read(version1); }, IfUnreadable::Replace)
            .ok());
  CHECK(read_text(folder / "real") == read_text(version1));
}

TEST_CASE("a damaged or newer file says what is wrong, gives nothing, and is not overwritten") {
  const TempFolder folder;
  const std::string path = folder / "k.json";
  const std::string good = read_text(version1);
  const auto with = [&good](std::string_view from, std::string_view to) {
    return std::string(good).replace(good.rfind(from), from.size(), to);
  };
  const std::pair<std::string, std::string> cases[] = {
      {"", "is damaged"},
      {good.substr(0, good.size() - 9), "is damaged: parse error at line"},
      {"[]", "\"format\" is missing"},
      {std::string(100000, '['), "nests too deep"},
      {with("tile-tuning", "other"), "format is not tile-tuning"},
      {with("\"version\":1", "\"version\":2"), "has format version 2, and this release reads up to 1"},
      {with("500.0", "\"fast\""), "\"emulator_cost\" is missing, or is not a number"},
      {with("500.0", "-1"), "negative"},
      {with("\"size_class\":0", "\"size_class\":0.5"), "\"size_class\" is missing, or is not a whole number"},
  };
  for (const auto& each : cases) {
    write_text(path, each.first);
    Results results;
    CHECK_CONTAINS(read_results(path, results).message(), each.second);
    CHECK(results.all().empty());
    CHECK_CONTAINS(add(path, "new").message(), each.second);
    CHECK(read_text(path) == each.first);
  }
}

TEST_CASE("shards add up, a later measurement replaces an earlier, and wrong stays wrong") {
  const auto merged = [](const Result& a, const Result& b) {
    std::string texts[2];
    for (const int order : {0, 1}) {
      Results all;
      all.merge(order == 0 ? a : b);
      all.merge(order == 0 ? b : a);
      texts[order] = join(all.all().at(0).trials, " ",
                          [](const Trial& trial) { return trial.candidate + (trial.error.empty() ? "" : "!"); });
    }
    CHECK(texts[0] == texts[1]);
    return texts[0];
  };
  const Result early = result("", {{"a", 5}, {"b", 1}, {"c", 0, "wrong"}});
  CHECK(merged(early, result("", {{"a", 5}, {"d", 2}}, "2")) == "b d a c!");
  CHECK(merged(early, result("", {{"a", 5}, {"b", 9}, {"c", 1}}, "2")) == "a b c!");
  CHECK(merged(early, result("", {{"a", 50}, {"d", 20}}, "2", "N=2")) == "d a c!");
}

TEST_CASE("8 processes and one empty folder lose no result") {
  const TempFolder folder;
  const std::string path = folder / "new/k.json";
  std::vector<pid_t> children(8);
  for (size_t number = 0; number < children.size(); ++number) {
    children[number] = start_child([&] {
      bool ok = true;
      for (int turn = 0; turn < 4; ++turn) ok &= add(path, concat(number, " ", turn)).ok();
      return ok;
    });
  }
  for (const pid_t child : children) CHECK(wait_for(child) == 0);
  CHECK(read(path).all().size() == 32);
  CHECK(files_in(folder / "new", "") == std::vector{path});
}

TEST_CASE("a writer that is killed at any moment leaves earlier results whole, and no lock held") {
  const TempFolder folder;
  const std::string path = folder / "k.json";
  write_text(path, read_text(version1));
  for (unsigned round = 1; round <= 30; ++round) {
    const pid_t child = start_child([&] {
      while (add(path, "the child's").ok()) continue;
      return false;
    });
    ::usleep(round * 613);
    ::kill(child, SIGKILL);
    CHECK(WIFSIGNALED(wait_for(child)));
    REQUIRE(add(path, concat(round)).ok());
    Results others = read(path);
    others.erase_if([](const Result& each) { return each.subject.key == "the child's"; });
    REQUIRE(others.all().size() == 2 + round);
  }
}

TEST_CASE("a disk that fills at any byte leaves earlier results whole") {
  const TempFolder folder;
  const std::string path = folder / "k.json";
  const std::string before = read_text(version1);
  write_text(path, before);
  for (const bool dies : {false, true}) {  // Of the signal, in the middle of the write.
    for (rlim_t room = 0; room < before.size() + 100; room += 97) {
      const int status = wait_for(start_child([&] {
        const rlimit none = {0, 0};
        const rlimit limit = {room, room};
        std::signal(SIGXFSZ, dies ? SIG_DFL : SIG_IGN);
        return ::setrlimit(RLIMIT_CORE, &none) == 0 && ::setrlimit(RLIMIT_FSIZE, &limit) == 0 &&
               contains(add(path, "new").message(), "cannot write");
      }));
      CHECK((dies ? WIFSIGNALED(status) : status == 0));
      REQUIRE(read_text(path) == before);
    }
    if (!dies) CHECK(files_in(folder.path(), "") == std::vector{path});
  }
}

}  // namespace
}  // namespace tile::testing
