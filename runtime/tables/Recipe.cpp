#include "runtime/tables/Recipe.h"

#include "runtime/tables/Coordinates.h"
#include "runtime/tables/DirectStencil.h"
#include "runtime/tables/FourierStencil.h"
#include "runtime/tables/Interpolation.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace sphere::tables {
namespace {

template <typename Member>
std::vector<double> project(const std::vector<Neighbours> &neighbours, Member member) {
  std::vector<double> values;
  values.reserve(neighbours.size());
  for (const Neighbours &entry : neighbours)
    values.push_back(double(std::invoke(member, entry)));
  return values;
}

int64_t countTapValues(const DiscoFilter &filter, int64_t termGroup) {
  return DiscoGeometry(filter).getPointCount() * getValuesPerTap(filter, termGroup);
}

template <typename T> void fillTyped(const Recipe &recipe, T *table) {
  if (const auto *profile = std::get_if<ProfileRecipe>(&recipe.content)) {
    std::ranges::copy(computeProfile(*profile), table);
    return;
  }
  if (!std::holds_alternative<StencilRecipe>(recipe.content)) {
    std::visit(
        [&](const auto &content) {
          if constexpr (requires { content.fill(table); })
            content.fill(table);
        },
        recipe.content);
    return;
  }
  const auto &stencil = std::get<StencilRecipe>(recipe.content);
  DiscoGeometry geometry(stencil.filter);
  if (stencil.part == StencilPart::Taps)
    fillTaps(geometry, stencil.adjoint, reinterpret_cast<Tap *>(table));
  else if (stencil.part == StencilPart::TapValues)
    fillTapValues(geometry, stencil.adjoint, stencil.termGroup, table);
  else
    fillSpectra(geometry, stencil.adjoint, stencil.stripWidth, stencil.termGroup, table);
}

std::string describe(const Grid &grid) {
  return std::string(kGridKindNames[size_t(grid.kind)]) + " " + std::to_string(grid.nlat) +
         (grid.isRectangular() ? "x" + std::to_string(grid.nlon) : " rings");
}

} // namespace

std::vector<double> computeProfile(const ProfileRecipe &recipe) {
  auto rings = [&] { return findRingNeighbours(recipe.from, recipe.to); };
  auto columns = [&] { return findColumnNeighbours(recipe.from, recipe.to); };
  switch (recipe.profile) {
  case Profile::RingWeight:
    return getRings(recipe.to)->weights;
  case Profile::PointWeight:
    return listWeights(recipe.to);
  case Profile::RingLow:
    return project(rings(), &Neighbours::low);
  case Profile::RingHigh:
    return project(rings(), &Neighbours::high);
  case Profile::RingFraction:
    return project(rings(), &Neighbours::fraction);
  case Profile::RingLowIsPole:
    return project(rings(), &Neighbours::lowIsPole);
  case Profile::RingHighIsPole:
    return project(rings(), &Neighbours::highIsPole);
  case Profile::RingPole:
    return project(rings(), &Neighbours::getPole);
  case Profile::ColumnLow:
    return project(columns(), &Neighbours::low);
  case Profile::ColumnHigh:
    return project(columns(), &Neighbours::high);
  case Profile::ColumnFraction:
    return project(columns(), &Neighbours::fraction);
  }
  return {};
}

std::vector<int64_t> getTableShape(const Recipe::Content &content) {
  if (const auto *weights = std::get_if<ExactWeights>(&content))
    return weights->getShape();
  if (const auto *points = std::get_if<WignerPoints>(&content))
    return points->getShape();
  const auto &recipe = std::get<ProfileRecipe>(content);
  if (recipe.profile == Profile::PointWeight)
    return {recipe.to.getShape().front()};
  return {std::ssize(computeProfile(recipe))};
}

int64_t getTableBytes(const Recipe &recipe) {
  int64_t valueBytes = getBytes(recipe.element);
  if (const auto *blob = std::get_if<BlobRecipe>(&recipe.content))
    return std::ssize(blob->bytes);
  if (const auto *weight = std::get_if<WeightRecipe>(&recipe.content))
    return weight->bytes;
  if (const auto *wigner = std::get_if<WignerTable>(&recipe.content))
    return wigner->getBytes(valueBytes);
  if (const auto *chirps = std::get_if<ChirpTable>(&recipe.content))
    return chirps->getBytes(valueBytes);
  if (const auto *matrix = std::get_if<InterpolationTable>(&recipe.content))
    return matrix->getBytes(valueBytes);
  if (!std::holds_alternative<StencilRecipe>(recipe.content)) {
    std::vector<int64_t> shape = getTableShape(recipe.content);
    return std::reduce(shape.begin(), shape.end(), valueBytes, std::multiplies());
  }
  const auto &stencil = std::get<StencilRecipe>(recipe.content);
  if (stencil.part == StencilPart::Taps)
    return DiscoGeometry(stencil.filter).getPointCount() * int64_t(sizeof(Tap));
  if (stencil.part == StencilPart::TapValues)
    return countTapValues(stencil.filter, stencil.termGroup) * valueBytes;
  return countRingPairs(stencil.filter) *
         getSpectraPerRingPair(stencil.filter, stencil.stripWidth, stencil.termGroup) * valueBytes;
}

int64_t getConstructionBytes(const Recipe &recipe) {
  if (const auto *matrix = std::get_if<InterpolationTable>(&recipe.content))
    return matrix->getHeaderBytes();
  const auto *stencil = std::get_if<StencilRecipe>(&recipe.content);
  if (!stencil || stencil->part == StencilPart::Taps)
    return 0;
  return countTapValues(stencil->filter, 1) * int64_t(sizeof(double));
}

void fillTable(const Recipe &recipe, void *table) {
  if (const auto *blob = std::get_if<BlobRecipe>(&recipe.content))
    std::ranges::copy(blob->bytes, static_cast<char *>(table));
  else if (const auto *weight = std::get_if<WeightRecipe>(&recipe.content))
    (*weight->read)(table);
  else
    withFloatType(recipe.element,
                  [&]<typename T>(T) { fillTyped(recipe, static_cast<T *>(table)); });
}

std::string describe(const Recipe &recipe) {
  if (const auto *profile = std::get_if<ProfileRecipe>(&recipe.content))
    return std::string(kProfileNames[size_t(profile->profile)]) + " on " + describe(profile->to);
  if (const auto *stencil = std::get_if<StencilRecipe>(&recipe.content)) {
    constexpr std::array kParts = {"taps", "values", "spectra"};
    std::string share;
    if (Interval rings =
            stencil->adjoint ? stencil->filter.getSampleRings() : stencil->filter.getCentreRings();
        stencil->filter != stencil->filter.getWhole())
      share = ", for rings " + std::to_string(rings.begin) + " to " + std::to_string(rings.end - 1);
    return std::string(kBasisKindNames[size_t(stencil->filter.basis.kind)]) + " filter " +
           kParts[size_t(stencil->part)] + ", centres " + describe(stencil->filter.centres) +
           ", samples " + describe(stencil->filter.samples) +
           (stencil->filter.isComposed() ? ", through " + describe(stencil->filter.through) : "") +
           share;
  }
  if (const auto *wigner = std::get_if<WignerTable>(&recipe.content))
    return std::string(wigner->rows == Interval{0, 1} ? "Legendre" : "Wigner") +
           (wigner->recurs ? " recurrence" : " functions") + " below degree " +
           std::to_string(wigner->degrees) + ", orders " + std::to_string(wigner->orders.begin) +
           " to " + std::to_string(wigner->orders.end - 1) + ", on " +
           std::to_string(wigner->grid.nlat) + " rings";
  if (const auto *chirps = std::get_if<ChirpTable>(&recipe.content))
    return "chirps below order " + std::to_string(chirps->orders) + ", for " +
           std::to_string(chirps->rings.size()) + " rings";
  if (const auto *matrix = std::get_if<InterpolationTable>(&recipe.content))
    return "interpolation from " + describe(matrix->from) + " to " + describe(matrix->to);
  if (const auto *weights = std::get_if<ExactWeights>(&recipe.content))
    return "exact weights on " + describe(weights->grid);
  if (const auto *points = std::get_if<WignerPoints>(&recipe.content))
    return "Wigner functions at " + std::to_string(points->getShape().front()) + " points";
  if (const auto *weight = std::get_if<WeightRecipe>(&recipe.content))
    return "the weight " + weight->name;
  return "constant";
}

} // namespace sphere::tables
