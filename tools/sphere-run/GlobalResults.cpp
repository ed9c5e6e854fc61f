#include "tools/sphere-run/GlobalResults.h"

#include "tools/sphere-run/ShardRows.h"

#include <cmath>
#include <cstring>
#include <sstream>
#include <utility>

using sphere::runtime::TensorInfo;

namespace sphere::run {
namespace {

constexpr int64_t kStretch = int64_t(1) << 20;
constexpr int64_t kMostListed = 6;

template <typename T> std::string toBytes(const T *values, size_t count = 1) {
  return count == 0 ? "" : std::string(reinterpret_cast<const char *>(values), count * sizeof(T));
}

/// Returns the bytes that follow.
template <typename T>
std::string_view fromBytes(std::string_view bytes, T *values, size_t count = 1) {
  return bytes.substr(bytes.copy(reinterpret_cast<char *>(values), count * sizeof(T)));
}

std::string convert(std::string_view bytes, ElementType from, ElementType to) {
  if (from == to)
    return std::string(bytes);
  return withStoredType(from, [&]<typename From>(From) {
    std::vector<From> values(bytes.size() / sizeof(From));
    fromBytes(bytes, values.data(), values.size());
    return withStoredType(to, [&]<typename To>(To) {
      std::vector<To> converted;
      converted.reserve(values.size());
      for (double value : values)
        converted.push_back(To(value));
      return toBytes(converted.data(), converted.size());
    });
  });
}

struct Extremes {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  int64_t invalid = 0;

  void add(const Extremes &other) {
    *this = {std::min(low, other.low), std::max(high, other.high), invalid + other.invalid};
  }
  void add(double value) { add({value, value, int64_t(std::isnan(value))}); }
};

} // namespace

struct GlobalResults::Request {
  enum class Kind : uint8_t { Elements, Extremes };
  Kind kind;
  size_t result;
  Interval positions{};
};

void GlobalResults::visit(runtime::Communicator &communicator, const std::vector<TensorInfo> &parts,
                          std::span<void *const> data,
                          const std::function<void(GlobalResults &)> &use) {
  GlobalResults results(communicator, parts, data);
  std::exception_ptr failure;
  if (communicator.getRank() == 0) {
    try {
      use(results);
    } catch (...) {
      if (communicator.hasFailed())
        throw;
      failure = std::current_exception();
    }
    communicator.broadcast("");
  } else {
    for (std::string bytes; !(bytes = communicator.broadcast("")).empty();) {
      Request request{};
      fromBytes(bytes, &request);
      communicator.gather(results.answer(request));
    }
  }
  communicator.agree([&] {
    if (failure)
      std::rethrow_exception(failure);
  });
}

std::vector<std::string> GlobalResults::ask(const Request &request) {
  std::string own = answer(request);
  communicator.broadcast(toBytes(&request));
  std::vector<std::string> answers = communicator.gather(own);
  std::erase(answers, "");
  return answers;
}

/// Elements come after the place of the part and its term. A rank with nothing to add says nothing.
std::string GlobalResults::answer(const Request &request) const {
  const TensorInfo &part = parts[request.result];
  if (part.shard.replica != 0)
    return "";
  return part.visit(data[request.result], [&](auto elements) -> std::string {
    if (request.kind == Request::Kind::Extremes) {
      Extremes extremes;
      for (double value : elements)
        extremes.add(value);
      return toBytes(&extremes);
    }
    Interval local{countBefore(part, request.positions.begin),
                   countBefore(part, request.positions.end)};
    if (local.empty())
      return "";
    return toBytes(part.shape.data(), part.shape.size()) +
           toBytes(part.shard.offset.data(), part.shape.size()) + toBytes(&part.shard.term) +
           convert(toBytes(&elements[local.begin], local.size()), part.element,
                   widen(part.element));
  });
}

/// The first term of a block comes from a lower rank than its others. Numbers of 16 bits come as
/// f32.
std::string GlobalResults::assemble(size_t result, Interval positions) {
  TensorInfo part = parts[result];
  part.element = widen(part.element);
  std::string bytes(positions.size() * getBytes(part.element), 0);
  for (const std::string &answer : ask({Request::Kind::Elements, result, positions})) {
    std::string_view rest = fromBytes(answer, part.shape.data(), part.shape.size());
    rest =
        fromBytes(fromBytes(rest, part.shard.offset.data(), part.shape.size()), &part.shard.term);
    Interval local{countBefore(part, positions.begin), countBefore(part, positions.end)};
    TensorInfo{"", part.element, {positions.size()}}.visit(bytes.data(), [&](auto elements) {
      forEachRow(part, local, [&](Interval row, int64_t global) {
        auto target = elements.subspan(global - positions.begin, row.size());
        if (part.shard.term == 0) {
          rest = fromBytes(rest, target.data(), target.size());
          return;
        }
        for (auto &element : target) {
          auto value = element;
          rest = fromBytes(rest, &value);
          element = decltype(value)(element + value);
        }
      });
    });
  }
  return bytes;
}

void GlobalResults::read(size_t result, Interval positions, ElementType element,
                         const std::function<void(std::string_view)> &take) {
  const TensorInfo &part = parts[result];
  bool holdsAll = part.shape == part.shard.globalShape && part.shard.terms == 1;
  for (int64_t begin = positions.begin; begin < positions.end; begin += kStretch) {
    Interval stretch = positions.intersect({begin, begin + kStretch});
    if (holdsAll && element == part.element)
      take({static_cast<char *>(data[result]) + begin * getBytes(part.element),
            size_t(stretch.size() * getBytes(part.element))});
    else
      take(convert(assemble(result, stretch), widen(part.element), element));
  }
}

std::string GlobalResults::readBytes(size_t result, Interval positions, ElementType element) {
  std::string bytes;
  read(result, positions, element, [&](std::string_view some) { bytes += some; });
  return bytes;
}

std::vector<double> GlobalResults::readValues(size_t result, Interval positions) {
  std::vector<double> values;
  ElementType element = parts[result].element;
  read(result, positions, element, [&](std::string_view bytes) {
    TensorInfo flat{"", element, {std::ssize(bytes) / getBytes(element)}};
    flat.visit(const_cast<char *>(bytes.data()), [&](auto elements) {
      values.insert(values.end(), elements.begin(), elements.end());
    });
  });
  return values;
}

std::string GlobalResults::summarise(size_t result) {
  TensorInfo whole = parts[result].getWhole();
  int64_t count = whole.getElementCount();
  std::ostringstream out;
  out << whole.name << ": " << whole.getTypeName();
  if (count <= kMostListed) {
    const char *separator = " = ";
    for (double value : readValues(result, {0, count}))
      out << std::exchange(separator, ", ") << value;
    return out.str();
  }
  Extremes all;
  if (parts[result].shard.terms > 1) {
    for (int64_t begin = 0; begin < count; begin += kStretch)
      for (double value : readValues(result, {begin, std::min(count, begin + kStretch)}))
        all.add(value);
  } else {
    for (const std::string &answer : ask({Request::Kind::Extremes, result})) {
      Extremes some;
      fromBytes(answer, &some);
      all.add(some);
    }
  }
  if (all.invalid < count)
    out << " from " << all.low << " to " << all.high;
  if (all.invalid > 0)
    out << ", " << all.invalid << " NaN";
  return out.str();
}

} // namespace sphere::run
