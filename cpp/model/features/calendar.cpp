// One field of the local calendar, of a column that holds seconds since 1970.
//
// `text` names the field. The zone's offset from UTC, in seconds, is `fallback` at first, and `values[i]`
// from the moment `keys[i]` on.
#include <array>
#include <chrono>
#include <cmath>
#include <string_view>

#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

constexpr double kDay = 86'400;
// About 28,000 years. Beyond them there is no calendar.
constexpr double kMostSeconds = 9e11;

std::chrono::sys_days day_of(double local) {
  return std::chrono::sys_days(std::chrono::days(static_cast<std::int32_t>(std::floor(local / kDay))));
}

double whole_minutes_since(double local, double period) {
  return std::floor((local - std::floor(local / period) * period) / 60);
}

double minute(double local) { return whole_minutes_since(local, 3600); }

double hour(double local) { return whole_minutes_since(local, kDay) / 60; }

double weekday(double local) { return std::chrono::weekday(day_of(local)).iso_encoding() - 1; }

double day(double local) { return static_cast<unsigned>(std::chrono::year_month_day(day_of(local)).day()); }

double days_to_month_end(double local) {
  const std::chrono::year_month_day date(day_of(local));
  return static_cast<double>(((date.year() / date.month() / std::chrono::last).day() - date.day()).count());
}

double month(double local) {
  return static_cast<unsigned>(std::chrono::year_month_day(day_of(local)).month());
}

// Counted as in a leap year, so that a date has the same number in every year.
double day_of_year(double local) {
  const std::chrono::year_month_day date(day_of(local));
  constexpr std::chrono::year kLeap(2000);
  const auto since = std::chrono::sys_days(kLeap / date.month() / date.day()) -
                     std::chrono::sys_days(kLeap / std::chrono::January / 1);
  return static_cast<double>(since.count() + 1);
}

struct Field {
  std::string_view name;
  double (*of)(double local);
};

constexpr std::array kFields{Field{"minute", minute},
                             Field{"hour", hour},
                             Field{"weekday", weekday},
                             Field{"day", day},
                             Field{"days_to_month_end", days_to_month_end},
                             Field{"month", month},
                             Field{"day_of_year", day_of_year}};

auto field_of(const Feature& feature) { return std::ranges::find(kFields, feature.text, &Field::name); }

class Calendar : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 1 && field_of(feature) != kFields.end(),
            "a calendar feature must read a known field of one column");
    require(feature.keys.size() == feature.values.size() && has_rising_keys(feature),
            "a feature's keys must rise and match its values");
    const auto is_offset = [](double seconds) { return std::abs(seconds) <= kDay; };
    require(is_offset(feature.fallback) && std::ranges::all_of(feature.values, is_offset),
            "a time zone's offset is out of range");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    table.read(feature.columns[0], first, count, out);
    const auto of = field_of(feature)->of;
    std::transform(out, out + count, out, [&](double seconds) {
      if (!(std::abs(seconds) <= kMostSeconds)) return std::nan("");
      const double whole = std::floor(seconds);
      const auto passed =
          std::ranges::upper_bound(feature.keys, static_cast<std::int64_t>(whole)) - feature.keys.begin();
      return of(whole + (passed == 0 ? feature.fallback : feature.values[passed - 1]));
    });
  }

  std::string name_pattern(const Feature& feature) const override {
    return std::string(field_of(feature)->name) + "({})";
  }

  bool is_split_by_sets(const Feature& feature) const override { return feature.text == "weekday"; }

  std::vector<std::string> code_labels(const Feature& feature) const override {
    if (!is_split_by_sets(feature)) return {};
    return {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  }
};

constexpr Calendar kCalendar;

}  // namespace

const FeatureType& feature_types::calendar = kCalendar;

}  // namespace boscage
