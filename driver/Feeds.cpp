#include "driver/Feeds.h"

#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Updates.h"
#include "dialect/sharding/Layout.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using sphere::runtime::TensorInfo;

namespace sphere {
namespace {

unsigned findByName(ArrayRef<TensorInfo> tensors, const std::string &name, const std::string &role,
                    ArrayRef<TensorInfo> otherSide) {
  auto names = llvm::map_range(tensors, [](const TensorInfo &each) { return each.name; });
  if (auto found = llvm::find(names, name); found != names.end())
    return found - names.begin();
  bool isSwapped = std::ranges::count(otherSide, name, &TensorInfo::name) > 0;
  throw Error("the graph has no " + role + " '" + name + "'; it has: " + llvm::join(names, ", ") +
              (isSwapped ? "; a feed is written RESULT=ARGUMENT" : suggest(name, names)));
}

void checkSameType(const TensorInfo &result, const TensorInfo &argument) {
  std::string resultType = result.getWhole().getTypeName();
  std::string argumentType = argument.getWhole().getTypeName();
  if (resultType != argumentType)
    throw Error("the result is " + resultType + ", but the argument is " + argumentType);
  auto getPlace = [](const TensorInfo &part) {
    return std::tie(part.shape, part.shard.offset, part.shard.term, part.shard.terms);
  };
  if (getPlace(result) != getPlace(argument))
    throw Error("the graph is already compiled, and shards them differently");
}

void shardAlike(func::FuncOp function, unsigned result, BlockArgument argument, bool feedsAnother) {
  Layouts layouts(function);
  if (layouts.isSerial())
    return;
  ShardingAttr sharding = layouts.getAttr(layouts.get(argument));
  if (feedsAnother && function.getResultAttr(result, kShardingAttr) != sharding)
    throw Error("it also feeds an argument of another sharding; return its value twice, under two "
                "names");
  function.setResultAttr(result, kShardingAttr, sharding);
  // An update must be sharded as the argument that it updates.
  if (getUpdatedArgument(function, result) != argument)
    function.removeResultAttr(result, StringAttr::get(function.getContext(), kUpdatesAttr));
}

using Feeds = std::map<std::string, std::string>;

void forEachFeed(const runtime::Signature &signature, const Feeds &feeds,
                 function_ref<void(unsigned result, unsigned argument)> visit) {
  for (const auto &[argumentName, resultName] : feeds) {
    try {
      unsigned result = findByName(signature.outputs, resultName, "result", signature.inputs);
      unsigned argument = findByName(signature.inputs, argumentName, "argument", signature.outputs);
      checkSameType(signature.outputs[result], signature.inputs[argument]);
      visit(result, argument);
    } catch (const Error &error) {
      throw Error(llvm::join_items("", "cannot feed '", resultName, "' to '", argumentName,
                                   "': ", error.what()));
    }
  }
}

} // namespace

void alignFeeds(func::FuncOp function, const Feeds &feeds) {
  llvm::DenseSet<unsigned> fed;
  forEachFeed(getSignature(function), feeds, [&](unsigned result, unsigned argument) {
    // The graph of one rank has its shards already.
    if (!function->hasAttr(kRankAttr))
      shardAlike(function, result, function.getArgument(argument), !fed.insert(result).second);
  });
}

void checkFeeds(const runtime::Signature &signature, const Feeds &feeds) {
  forEachFeed(signature, feeds, [](unsigned, unsigned) {});
}

} // namespace sphere
