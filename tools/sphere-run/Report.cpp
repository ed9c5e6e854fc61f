#include "tools/sphere-run/Report.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace json = llvm::json;

namespace sphere::run {
namespace {

template <typename T> T getLargest(const std::vector<Measurements> &ranks, T Measurements::*field) {
  return std::ranges::max(ranks, {}, field).*field;
}

json::Array listAll(const std::vector<Measurements> &ranks, int64_t Measurements::*field) {
  return json::Array(llvm::map_range(ranks, [&](const Measurements &rank) { return rank.*field; }));
}

class TraceWriter {
public:
  TraceWriter(int rank, const runtime::Timeline &timeline) : rank(rank), timeline(timeline) {
    name("process_name", 0, "rank " + std::to_string(rank));
    name("thread_name", 0, "steps");
  }

  /// Exchanges may be in flight together, so each gets a track that is free at its start.
  std::string write(const runtime::Plan &plan) && {
    std::vector<size_t> busyUntil;
    for (size_t i = 0; i < plan.steps.size(); ++i)
      add(0, summarise(plan, plan.steps[i]), i, i + 1);
    for (auto [start, step] : llvm::enumerate(plan.steps)) {
      if (step.kind != runtime::Step::Kind::Start)
        continue;
      size_t wait = start + 1;
      while (plan.steps[wait].kind != runtime::Step::Kind::Wait ||
             plan.steps[wait].index != step.index)
        ++wait;
      auto track = size_t(llvm::find_if(busyUntil, [&](size_t end) { return end <= start; }) -
                          busyUntil.begin());
      if (track == busyUntil.size())
        name("thread_name", track + 1, "messages in flight");
      busyUntil.resize(std::max(busyUntil.size(), track + 1));
      busyUntil[track] = wait + 1;
      int64_t bytes = 0;
      for (const runtime::Packet &packet : plan.exchanges[step.index].sends)
        bytes += packet.bytes;
      add(track + 1, summarise(plan, step).substr(strlen("start ")), start, wait + 1,
          json::Object{{"bytes_sent", bytes}});
    }
    return llvm::join(events, ",\n");
  }

private:
  void append(json::Object event, size_t track) {
    event["pid"] = rank + 1;
    event["tid"] = int64_t(track) + 1;
    events.push_back(llvm::formatv("{0}", json::Value(std::move(event))));
  }

  void name(const char *what, size_t track, const std::string &text) {
    append(json::Object{{"ph", "M"}, {"name", what}, {"args", json::Object{{"name", text}}}},
           track);
  }

  /// In whole microseconds, so that neighbours meet exactly.
  [[nodiscard]] int64_t getTime(size_t point) const {
    return std::chrono::duration_cast<std::chrono::microseconds>(timeline[point] - timeline[0])
        .count();
  }

  void add(size_t track, const std::string &title, size_t begin, size_t end,
           json::Object details = json::Object()) {
    append(json::Object{{"ph", "X"},
                        {"name", title},
                        {"ts", getTime(begin)},
                        {"dur", getTime(end) - getTime(begin)},
                        {"args", std::move(details)}},
           track);
  }

  int rank;
  const runtime::Timeline &timeline;
  std::vector<std::string> events;
};

} // namespace

Report::Report(runtime::Communicator &communicator, const Measurements &own) {
  for (const std::string &bytes :
       communicator.gather({reinterpret_cast<const char *>(&own), sizeof(own)}))
    bytes.copy(reinterpret_cast<char *>(&ranks.emplace_back()), sizeof(own));
}

std::string Report::toJson(const CompileOptions &options) const {
  using M = Measurements;
  json::Value report =
      json::Object{{"target", options.target},
                   {"threads", options.target == "interpreter" ? 1 : options.getThreads()},
                   {"compile_seconds", getLargest(ranks, &M::compileSeconds)},
                   {"table_seconds", getLargest(ranks, &M::tableSeconds)},
                   {"run_seconds", getLargest(ranks, &M::runSeconds)},
                   {"kernels_compiled", getLargest(ranks, &M::kernelsCompiled)},
                   {"kernels_from_cache", getLargest(ranks, &M::kernelsFromCache)},
                   {"bytes_sent", listAll(ranks, &M::bytesSent)},
                   {"bytes_predicted", listAll(ranks, &M::bytesPredicted)},
                   {"peak_bytes", listAll(ranks, &M::peakBytes)},
                   {"resident_bytes", listAll(ranks, &M::residentBytes)}};
  if (const M &first = ranks.front(); first.steps > 0) {
    report.getAsObject()->try_emplace("steps", first.steps);
    report.getAsObject()->try_emplace("write_seconds", first.writeSeconds);
  }
  return llvm::formatv("{0:2}\n", report);
}

std::string Report::summarise() const {
  using M = Measurements;
  std::string text = llvm::formatv("compile {0:F1} ms, tables {1:F1} ms, run {2:F1} ms\n",
                                   1e3 * getLargest(ranks, &M::compileSeconds),
                                   1e3 * getLargest(ranks, &M::tableSeconds),
                                   1e3 * getLargest(ranks, &M::runSeconds));
  int64_t total = 0;
  for (const Measurements &rank : ranks)
    total += rank.bytesSent;
  if (ranks.size() > 1)
    text += llvm::formatv("sent {0} in all, and {1} from the busiest rank\n",
                          runtime::formatQuantity(double(total), "B"),
                          runtime::formatQuantity(double(getLargest(ranks, &M::bytesSent)), "B"));
  if (const M &first = ranks.front(); first.steps > 0)
    text += llvm::formatv("each step took {0:F3} ms to run and {1:F3} ms to write; step {2} gave\n",
                          1e3 * getLargest(ranks, &M::runSeconds) / double(first.steps),
                          1e3 * first.writeSeconds / double(first.steps), first.steps);
  return text;
}

std::string gatherTrace(runtime::Communicator &communicator, const Program &program,
                        const runtime::Timeline &timeline) {
  std::string own = TraceWriter(communicator.getRank(), timeline).write(*program.getPlan());
  return "{\"traceEvents\": [\n" + llvm::join(communicator.gather(own), ",\n") + "\n]}\n";
}

} // namespace sphere::run
