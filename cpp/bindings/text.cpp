#include <pybind11/native_enum.h>

#include <algorithm>
#include <map>

#include "base/require.h"
#include "bindings/bindings.h"
#include "model/features/feature_type.h"
#include "model/forest.h"
#include "text/characters.h"
#include "text/vocabulary.h"

namespace boscage {
namespace {

using Codes = FeatureType::Codes;
using Integers = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;

// A tuple cannot change, so its strings stay while other threads run.
std::vector<Text> view_texts(const py::tuple& strings) {
  std::vector<Text> texts;
  texts.reserve(strings.size());
  for (const py::handle string : strings) {
    require(PyUnicode_Check(string.ptr()), "a text must be a string");
    texts.push_back({PyUnicode_DATA(string.ptr()),
                     static_cast<std::size_t>(PyUnicode_GET_LENGTH(string.ptr())),
                     static_cast<int>(PyUnicode_KIND(string.ptr()))});
  }
  return texts;
}

std::vector<std::u32string> copy_texts(const py::tuple& strings) {
  std::vector<std::u32string> copies;
  for (const Text& text : view_texts(strings)) {
    std::u32string& copy = copies.emplace_back(text.size, U'\0');
    for (std::size_t at = 0; at < text.size; ++at) copy[at] = PyUnicode_READ(text.width, text.data, at);
  }
  return copies;
}

py::list find_common_tokens(Cut cut, const py::tuple& strings, const Integers& rows, int threads) {
  const std::vector<Text> texts = view_texts(strings);
  require(rows.size() == std::ssize(texts), "each text needs a count");
  std::vector<std::u32string> spellings;
  {
    const py::gil_scoped_release release;
    Team::assemble(threads, [&](Team& team) {
      spellings = common_tokens(team, cut, texts, {rows.data(), texts.size()});
    });
  }
  py::list found;
  for (const std::u32string& each : spellings)
    found.append(py::reinterpret_steal<py::str>(
        PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, each.data(), std::ssize(each))));
  return found;
}

// Row i holds texts[codes[i]], where a negative code counts from the end. Without codes, there is one row.
std::shared_ptr<Contents> read_bags(const Vocabulary& vocabulary, const py::tuple& strings,
                                    const std::optional<Integers>& codes, bool is_declared, int threads) {
  const std::vector<Text> texts = view_texts(strings);
  auto contents = std::make_shared<Contents>();
  Bags& bags = contents->bags;
  if (texts.size() <= 1) {
    Team alone;
    bags = vocabulary.read(alone, texts);
  } else {
    const py::gil_scoped_release release;
    Team::assemble(threads, [&](Team& team) { bags = vocabulary.read(team, texts); });
  }
  bags.is_declared = is_declared;
  const std::int64_t first = 0;
  for (const std::int64_t code :
       codes ? std::span(codes->data(), codes->size()) : std::span<const std::int64_t>(&first, 1)) {
    require(code >= -std::ssize(texts) && code < std::ssize(texts), "a row has no text");
    bags.of_row.push_back(static_cast<std::int32_t>(code < 0 ? code + std::ssize(texts) : code));
  }
  return contents;
}

// For every code point: what it is read as, and its class.
py::tuple character_tables() {
  constexpr char32_t kCodePoints = 0x110000;
  std::vector<std::int32_t> folded(kCodePoints);
  std::vector<std::uint8_t> classes(kCodePoints);
  for (char32_t code = 0; code < kCodePoints; ++code) {
    const Character character = classify(code);
    folded[code] = static_cast<std::int32_t>(character.folded);
    classes[code] = static_cast<std::uint8_t>(character.type);
  }
  return py::make_tuple(to_numpy(folded), to_numpy(classes));
}

Array<std::int64_t> token_keys(const py::tuple& strings) {
  const Tokeniser tokeniser(Cut::grams);
  std::vector<std::int64_t> keys;
  for (const std::u32string& spelling : copy_texts(strings))
    keys.push_back(static_cast<std::int64_t>(tokeniser.key_of(spelling)));
  return to_numpy(keys);
}

std::shared_ptr<Forest> keep_tokens(const Forest& forest, const std::map<std::int32_t, Codes>& kept) {
  std::vector<Feature> features = forest.features();
  for (Feature& feature : features) {
    if (const auto found = kept.find(feature.columns[0]); found != kept.end())
      feature.type().keep_tokens(feature, found->second);
  }
  return std::make_shared<Forest>(forest.columns(), std::move(features), forest.trees(), forest.base_scores(),
                                  forest.link());
}

}  // namespace

void bind_text(py::module_& module) {
  py::native_enum<Cut>(module, "Cut", "enum.IntEnum")
      .value("words", Cut::words)
      .value("grams", Cut::grams)
      .value("tags", Cut::tags)
      .finalize();
  py::class_<Vocabulary>(module, "Vocabulary")
      .def(py::init(
          [](Cut cut, const py::tuple& spellings) { return Vocabulary(cut, copy_texts(spellings)); }))
      .def("read", &read_bags);
  module.def("common_tokens", &find_common_tokens);
  module.def("character_tables", &character_tables);
  module.def("token_keys", &token_keys);
  module.def("tokens_read", [](const Feature& feature) { return to_numpy(feature.type().tokens(feature)); });
  module.def("keep_tokens", &keep_tokens);
  module.attr("LEAST_ROWS") = kLeastRows;
  module.attr("WORD_LENGTH") = kWordLength;
  module.attr("TOKEN_FACTORS") = kFactors;
}

}  // namespace boscage
