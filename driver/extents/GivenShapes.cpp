#include "driver/extents/GivenShapes.h"

#include "driver/extents/FixExtents.h"
#include "driver/extents/OpenSyntax.h"
#include "driver/extents/SharedExtents.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {
namespace {

LogicalResult verifyShapeNames(ArrayRef<func::FuncOp> entries, const GivenShapes &shapes) {
  std::vector<std::string> names;
  for (func::FuncOp function : entries)
    for (const DeclaredInput &input : listDeclaredInputs(function))
      names.push_back(input.name);
  for (const auto &[name, shape] : shapes)
    if (!llvm::is_contained(names, name))
      return emitError(func::FuncOp(entries.front()).getLoc())
             << "the option shapes names '" << name
             << "', but the arguments are: " << llvm::join(names, ", ") << suggest(name, names);
  return success();
}

FailureOr<Type> findType(Value argument, const DeclaredInput &input, const GivenShapes &shapes) {
  auto fail = [&] {
    return emitError(argument.getLoc())
           << "the argument '" << input.name << "' is a " << argument.getType();
  };
  auto given = shapes.find(input.name);
  if (given == shapes.end() && isOpen(argument.getType()))
    return fail() << ", so the option shapes must give its extents, as in " << input.name << "="
                  << formatShape(takeOpenAsOne(input.shape));
  if (given == shapes.end() || !isa<RankedTensorType>(argument.getType()))
    return argument.getType();
  Shape shape = given->second;
  llvm::append_range(shape,
                     llvm::drop_begin(input.shape, std::min(shape.size(), input.shape.size())));
  if (failed(verifyCompatibleShape(shape, input.shape)))
    return fail() << ", which does not fit the given shape " << formatShape(given->second);
  if (ShapedType::isDynamicShape(shape))
    return fail() << ", but the given shape " << formatShape(given->second)
                  << " ends before its last '?'";
  if (failed(verifySize(shape, [&] { return emitError(argument.getLoc()); })))
    return failure();
  return Type(cast<RankedTensorType>(argument.getType()).clone(shape));
}

} // namespace

GivenShapes parseShapes(StringRef text) {
  GivenShapes shapes;
  if (text.empty())
    return shapes;
  for (StringRef entry : llvm::split(text, ',')) {
    auto [name, extents] = entry.split('=');
    auto [shape, isNew] = shapes.try_emplace(name.trim().str());
    if (!isNew)
      throw Error("shapes gives '" + shape->first + "' twice");
    SmallVector<StringRef> numbers;
    extents.split(numbers, 'x');
    for (StringRef number : numbers)
      if (int64_t &extent = shape->second.emplace_back();
          number.trim().getAsInteger(10, extent) || extent < 0)
        throw Error(
            "shapes must list arguments and their first extents, as in x=8,w=4x4, but has '" +
            entry.str() + "'");
  }
  return shapes;
}

std::vector<DeclaredInput> listDeclaredInputs(func::FuncOp function) {
  std::vector<DeclaredInput> inputs;
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto name = function.getArgAttrOfType<StringAttr>(i, kNameAttr);
    auto tensor = dyn_cast<RankedTensorType>(type);
    inputs.push_back({name ? name.str() : "", tensor ? Shape(tensor.getShape()) : Shape(),
                      isa<ComplexType>(getElementTypeOrSelf(type))});
  }
  return inputs;
}

LogicalResult applyShapes(ArrayRef<func::FuncOp> entries, const GivenShapes &shapes) {
  if (entries.empty())
    return success();
  auto module = entries.front()->getParentOfType<ModuleOp>();
  bool isOpenGraph = hasOpenExtents(module);
  if (!isOpenGraph && shapes.empty())
    return success();
  auto written = llvm::to_vector(module.getOps<func::FuncOp>());
  for (func::FuncOp function : entries)
    if (!function.getBody().hasOneBlock())
      return function.emitError("expects the function to have a body of one block");
  if (failed(verifyShapeNames(entries, shapes)))
    return failure();

  // An error speaks of types that the text does not show, so it says where they come from.
  SmallVector<std::string> fixed;
  ScopedDiagnosticHandler explanation(module.getContext(), [&](Diagnostic &found) {
    if (!fixed.empty())
      found << " (with " + Twine(llvm::join(fixed, ", ")) + ")";
    return failure();
  });
  for (func::FuncOp function : entries) {
    SmallVector<Type> types;
    for (auto [argument, input] :
         llvm::zip(function.getArguments(), listDeclaredInputs(function))) {
      FailureOr<Type> type = findType(argument, input, shapes);
      if (failed(type))
        return failure();
      types.push_back(*type);
    }
    for (auto [type, input] : llvm::zip(types, listDeclaredInputs(function)))
      if (ShapedType::isDynamicShape(input.shape))
        fixed.push_back(input.name + "=" + formatShape(cast<ShapedType>(type).getShape()));
    if (isOpenGraph && failed(fixExtents(function, types)))
      return failure();
  }
  if (!isOpenGraph)
    return success();
  for (func::FuncOp function : written)
    if (!llvm::is_contained(entries, function))
      function.erase();
  return verify(module);
}

} // namespace sphere
