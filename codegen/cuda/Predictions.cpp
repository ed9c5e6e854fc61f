#include "codegen/cuda/Predictions.h"

namespace sphere::cuda {

using namespace runtime;

static double timeCopies(const std::vector<Move> &moves, const Roofline &roofline) {
  double bytes = 0;
  for (const Move &move : moves)
    bytes += 2 * double(move.copy.getBytes());
  return moves.empty() ? 0 : roofline.timeStep(0, bytes);
}

static double countBytes(const std::vector<Packet> &packets) {
  return double(llvm::sum_of(llvm::map_range(packets, [](const Packet &p) { return p.bytes; })));
}

void predictTimes(Plan &plan, const Roofline &roofline) {
  plan.predictedFor = roofline.describe();
  double now = 0;
  double linkIsFree = 0;
  std::vector<double> arrivals(plan.exchanges.size());
  for (Step &step : plan.steps) {
    double &seconds = step.predictedSeconds;
    if (step.kind == Step::Kind::Loop)
      continue;
    if (step.kind == Step::Kind::Kernel) {
      seconds = roofline.timeStep(seconds, step.trafficBytes);
    } else if (const Exchange &exchange = plan.exchanges[step.index];
               step.kind == Step::Kind::Start) {
      seconds = timeCopies(exchange.packs, roofline);
      arrivals[step.index] = linkIsFree =
          std::max(linkIsFree, now + seconds) +
          roofline.timeMessages(
              std::max(countBytes(exchange.sends), countBytes(exchange.receives)));
    } else {
      seconds = std::max(timeCopies(exchange.ownMoves, roofline), arrivals[step.index] - now) +
                timeCopies(exchange.unpacks, roofline);
    }
    now += seconds;
  }
}

} // namespace sphere::cuda
