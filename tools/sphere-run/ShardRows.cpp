#include "tools/sphere-run/ShardRows.h"

namespace sphere::run {

int64_t countBefore(const runtime::TensorInfo &part, int64_t position) {
  int64_t globalStride = part.getWhole().getElementCount();
  int64_t localStride = part.getElementCount();
  if (localStride == 0 || position >= globalStride)
    return localStride;
  int64_t count = 0;
  for (size_t axis = 0; axis < part.shape.size(); ++axis) {
    globalStride /= part.shard.globalShape[axis];
    localStride /= part.shape[axis];
    int64_t index = position / globalStride - part.shard.offset[axis];
    position %= globalStride;
    count += std::clamp<int64_t>(index, 0, part.shape[axis]) * localStride;
    if (index < 0 || index >= part.shape[axis])
      break;
  }
  return count;
}

void forEachRow(const runtime::TensorInfo &part, Interval local,
                const std::function<void(Interval, int64_t)> &visit) {
  int64_t length = part.shape.empty() ? 1 : part.shape.back();
  while (!local.empty()) {
    int64_t global = 0;
    int64_t stride = 1;
    int64_t rest = local.begin;
    for (size_t axis = part.shape.size(); axis-- > 0; stride *= part.shard.globalShape[axis]) {
      global += (rest % part.shape[axis] + part.shard.offset[axis]) * stride;
      rest /= part.shape[axis];
    }
    Interval row{local.begin, std::min(local.end, (local.begin / length + 1) * length)};
    visit(row, global);
    local.begin = row.end;
  }
}

} // namespace sphere::run
