#include "dialect/sharding/Mesh.h"

#include "runtime/Spelling.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {

static MeshOp findMesh(func::FuncOp function) {
  auto module = function->getParentOfType<ModuleOp>();
  auto meshes = module ? llvm::to_vector(module.getOps<MeshOp>()) : SmallVector<MeshOp>();
  if (meshes.size() <= 1)
    return meshes.empty() ? nullptr : meshes.front();
  MeshOp named;
  function.walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](ShardingAttr sharding) {
      if (!named)
        named = module.lookupSymbol<MeshOp>(sharding.getMesh());
    });
  });
  return named;
}

Mesh Mesh::of(func::FuncOp function) {
  if (auto outer = function->getParentOfType<func::FuncOp>())
    return of(outer);
  Mesh mesh(findMesh(function));
  if (auto name = function->getAttrOfType<StringAttr>(kSparedAttr))
    if (std::optional<int64_t> axis = mesh.findAxis(name); axis && mesh.sizes[*axis] > 1)
      mesh.sparedAxis = *axis;
  return mesh;
}

Mesh::Mesh(MeshOp op) : op(op) {
  if (!op)
    return;
  names = op.getAxes().getNames();
  sizes = op.getAxes().getSizes();
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    strides.push_back(ShapedType::getNumElements(sizes.drop_front(axis + 1)));
}

std::optional<int64_t> Mesh::findAxis(StringRef name) const {
  const StringAttr *found = llvm::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(found - names.begin());
}

std::string Mesh::describe() const {
  SmallVector<std::string> axes;
  for (auto [name, size] : llvm::zip(names, sizes))
    axes.push_back(name.str() + "=" + std::to_string(size));
  return llvm::join(axes, ", ");
}

int64_t Mesh::countShards(ArrayRef<int64_t> axes) const {
  int64_t count = 1;
  for (int64_t axis : axes)
    count *= sizes[axis];
  return count;
}

int64_t Mesh::getShard(ArrayRef<int64_t> axes, int64_t rank) const {
  int64_t shard = 0;
  for (int64_t axis : axes)
    shard = shard * sizes[axis] + rank / strides[axis] % sizes[axis];
  return shard;
}

int64_t Mesh::moveTo(int64_t rank, ArrayRef<int64_t> axes, int64_t shard) const {
  for (int64_t axis : llvm::reverse(axes)) {
    rank += (shard % sizes[axis] - getShard(axis, rank)) * strides[axis];
    shard /= sizes[axis];
  }
  return rank;
}

int64_t Mesh::countWorkingShards(ArrayRef<int64_t> axes) const {
  int64_t count = countShards(axes);
  return llvm::is_contained(axes, sparedAxis) ? count - count / sizes[sparedAxis] : count;
}

Shape Mesh::addSparedShards(ArrayRef<int64_t> axes, ArrayRef<int64_t> boundaries) const {
  if (!llvm::is_contained(axes, sparedAxis))
    return Shape(boundaries);
  Shape all = {0};
  for (int64_t shard = 0, working = 0; shard < countShards(axes); ++shard) {
    working += int64_t(getShard(sparedAxis, moveTo(0, axes, shard)) + 1 < sizes[sparedAxis]);
    all.push_back(boundaries[working]);
  }
  return all;
}

LogicalResult resizeMesh(func::FuncOp function, StringRef sizes) {
  if (sizes.empty())
    return success();
  Mesh mesh = Mesh::of(function);
  MeshOp op = mesh.getOp();
  if (!op)
    return function.emitError() << "cannot use the mesh '" << sizes
                                << "': the graph has no sphere.mesh and no shardings";
  auto fail = [&] { return op.emitError() << "cannot use the mesh '" << sizes << "': "; };
  Shape resized(op.getAxes().getSizes());
  Shape given;
  for (StringRef entry : llvm::split(sizes, ',')) {
    auto [name, number] = entry.split('=');
    int64_t size = 0;
    if (number.trim().getAsInteger(10, size))
      return fail() << "expected AXIS=SIZE, but got '" << entry << "'";
    std::optional<int64_t> axis = mesh.findAxis(name.trim());
    if (!axis)
      return fail() << "the graph's mesh has no axis '" << name.trim() << "'"
                    << suggest(name.trim(), llvm::to_vector_of<StringRef>(op.getAxes().getNames()));
    if (llvm::is_contained(given, *axis))
      return fail() << "'" << name.trim() << "' is given twice";
    given.push_back(*axis);
    resized[*axis] = size;
  }
  auto axes =
      MeshAxesAttr::getChecked(fail, op.getContext(), op.getAxes().getNames(), ArrayRef(resized));
  if (axes)
    op.setAxesAttr(axes);
  return success(bool(axes));
}

} // namespace sphere
