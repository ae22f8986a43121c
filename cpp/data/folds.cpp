#include "data/folds.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

namespace boscage {
namespace {

constexpr std::size_t kBands = 10;
constexpr std::size_t kBandSample = 10'000;

// Calls visit(row, its number over all workers).
template <class Visit>
void for_each_numbered_row(const Dataset& data, const Visit& visit) {
  for (const Block& block : data.blocks()) {
    for (std::size_t at = 0; at < block.rows && !block.is_validation; ++at)
      visit(block.first + at, block.first_id + at);
  }
}

std::vector<std::int32_t> bands_of(const Dataset& data, const double* target) {
  const std::size_t step = data.training_rows() / kBandSample + 1;
  std::vector<double> sample;
  for_each_numbered_row(data, [&](std::size_t row, std::uint64_t id) {
    if (id % step == 0) sample.push_back(target[row]);
  });
  sample = data.communicator().gather(sample);
  std::ranges::sort(sample);
  std::vector<std::int32_t> bands(data.rows());
  for (std::size_t band = 1; band < kBands; ++band) {
    const double edge = sample[band * sample.size() / kBands];
    for (std::size_t row = 0; row < bands.size(); ++row) bands[row] += target[row] > edge ? 1 : 0;
  }
  return bands;
}

}  // namespace

FoldDealer::FoldDealer(const Dataset& data, const double* target, std::size_t classes,
                       const std::int64_t* groups, std::uint64_t seed)
    : data_(data), classes_(classes), seed_(seed), places_(data.rows(), -1) {
  const std::vector<std::int32_t> strata =
      classes > 0 ? std::vector<std::int32_t>(target, target + data.rows()) : bands_of(data, target);
  groups != nullptr ? queue_groups(strata, groups) : queue_rows(strata);
}

void FoldDealer::lay_out_strata(std::vector<std::int64_t> sizes) {
  starts_ = std::move(sizes);
  starts_.push_back(0);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::int64_t{0});
}

void FoldDealer::queue_rows(const std::vector<std::int32_t>& strata) {
  struct Tally {
    std::uint64_t first_id;  // of a block
    std::int64_t stratum, rows;
  };
  const std::size_t kinds = std::max(classes_, kBands);
  std::vector<Tally> tallies;
  for (const Block& block : data_.blocks()) {
    if (block.is_validation) continue;
    const std::size_t first = tallies.size();
    for (std::size_t stratum = 0; stratum < kinds; ++stratum)
      tallies.push_back({block.first_id, static_cast<std::int64_t>(stratum), 0});
    for (std::size_t row = block.first; row < block.first + block.rows; ++row)
      ++tallies[first + strata[row]].rows;
  }
  tallies = data_.communicator().gather(tallies);
  std::ranges::stable_sort(tallies, {}, &Tally::first_id);
  std::vector<std::int64_t> sizes(kinds);
  // A tally becomes the rows of its stratum that come before its block.
  for (Tally& tally : tallies) sizes[tally.stratum] += std::exchange(tally.rows, sizes[tally.stratum]);
  lay_out_strata(sizes);
  for (const Block& block : data_.blocks()) {
    if (block.is_validation) continue;
    const auto before = std::ranges::lower_bound(tallies, block.first_id, {}, &Tally::first_id);
    for (std::size_t row = block.first; row < block.first + block.rows; ++row)
      places_[row] = starts_[strata[row]] + before[strata[row]].rows++;
  }
}

void FoldDealer::queue_groups(const std::vector<std::int32_t>& strata, const std::int64_t* groups) {
  struct Member {
    std::int64_t group, stratum;
    std::uint64_t id;
  };
  std::vector<Member> members;
  for_each_numbered_row(
      data_, [&](std::size_t row, std::uint64_t id) { members.push_back({groups[row], strata[row], id}); });
  members = data_.communicator().gather(members);
  std::vector<std::int64_t> sizes(std::max(classes_, kBands));
  for (const Member& member : members) ++sizes[member.stratum];
  // A group stands with the rarest stratum in it.
  std::ranges::sort(members, {}, [&](const Member& member) {
    return std::tuple(member.group, sizes[member.stratum], ~member.id);
  });
  const auto same_group = [](const Member& a, const Member& b) { return a.group == b.group; };
  members.erase(std::unique(members.begin(), members.end(), same_group), members.end());
  std::ranges::fill(sizes, 0);
  for (Member& member : members) member.id = sizes[member.stratum]++;
  lay_out_strata(sizes);
  data_.for_each_training_row([&](std::size_t row) {
    const Member& group = *std::ranges::lower_bound(members, groups[row], {}, &Member::group);
    places_[row] = starts_[group.stratum] + static_cast<std::int64_t>(group.id);
  });
}

std::int64_t FoldDealer::draw(std::int64_t stretch) const {
  const std::uint64_t bits = (stretch + ((seed_ + 1) << 31)) * 0x9E3779B97F4A7C15;
  return static_cast<std::int64_t>((bits ^ bits >> 31) * 0xBF58476D1CE4E5B9 >> 33);
}

template <class FoldOf>
std::vector<std::int32_t> FoldDealer::deal(double fewest, const FoldOf& fold_of) const {
  std::vector<std::int64_t> kept;
  for (std::size_t code = 0; code < classes_; ++code) {
    const std::int64_t size = starts_[code + 1] - starts_[code];
    if (size > 0 && static_cast<double>(size) < fewest) kept.push_back(starts_[code]);
  }
  std::vector<std::int32_t> folds(places_.size());
  std::ranges::transform(places_, folds.begin(), [&](std::int64_t place) {
    return place < 0 || std::ranges::binary_search(kept, place) ? kNever : fold_of(place);
  });
  return folds;
}

std::vector<std::int32_t> FoldDealer::folds(std::int32_t count) const {
  return deal(3, [&](std::int64_t place) {
    return static_cast<std::int32_t>((place + draw(place / count)) % count);
  });
}

std::vector<std::int32_t> FoldDealer::hold_out(double fraction) const {
  constexpr std::int64_t kWhole = 1'000'000;
  const std::int64_t parts = std::clamp<std::int64_t>(std::llrint(fraction * kWhole), 1, kWhole - 1);
  const auto start_of = [&](std::int64_t stretch) { return (stretch * kWhole + parts - 1) / parts; };
  return deal(2 / (1 - fraction), [&](std::int64_t place) {
    const std::int64_t stretch = place * parts / kWhole;
    const std::int64_t first = start_of(stretch);
    return place == first + draw(stretch) % (start_of(stretch + 1) - first) ? 0 : kNever;
  });
}

}  // namespace boscage
