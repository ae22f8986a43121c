#include <algorithm>
#include <bit>
#include <cmath>

#include "base/contents.h"
#include "base/require.h"
#include "base/transpose.h"
#include "bindings/bindings.h"

namespace boscage {
namespace {

Strided view_along_rows(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const char kind = dtype.kind();
  const int log_size = std::countr_zero(static_cast<unsigned>(dtype.itemsize()));
  const bool is_float = kind == 'f' && (log_size == 2 || log_size == 3);
  // The native order has two spellings: '=', and its own name.
  constexpr char kForeignOrder = std::endian::native == std::endian::little ? '>' : '<';
  require((is_float || kind == 'i' || kind == 'u' || kind == 'b') && dtype.byteorder() != kForeignOrder,
          "a table holds native integers, booleans, float32 or float64");
  const int type =
      is_float ? log_size - 2 : static_cast<int>(kind == 'i' ? Scalar::i8 : Scalar::u8) + log_size;
  return {static_cast<const char*>(array.data()), array.strides(0), static_cast<Scalar>(type)};
}

HeldTable from_matrix(const py::array& matrix) {
  require(matrix.ndim() == 2, "a matrix has two dimensions");
  HeldTable table;
  table.rows = matrix.shape(0);
  table.columns = matrix.shape(1);
  table.dense.assign(table.columns, view_along_rows(matrix));
  for (py::ssize_t column = 0; column < matrix.shape(1); ++column) {
    table.dense[column].data += column * matrix.strides(1);
  }
  table.arrays = {matrix};
  return table;
}

HeldTable from_columns(const std::vector<py::array>& columns) {
  require(!columns.empty(), "a table needs a column");
  HeldTable table;
  table.rows = columns[0].size();
  table.columns = columns.size();
  for (const py::array& column : columns) {
    require(column.ndim() == 1 && column.size() == columns[0].size(),
            "columns must be flat and equally long");
    table.dense.push_back(view_along_rows(column));
  }
  table.arrays = columns;
  return table;
}

HeldTable from_sparse(std::pair<std::size_t, std::size_t> shape, bool by_rows,
                      const Array<std::int64_t>& starts, const Array<std::int32_t>& indices,
                      const py::array& values, bool absent_is_missing) {
  constexpr const char* kMalformed = "the sparse matrix's index arrays are malformed";
  const auto [lines, length] = by_rows ? shape : std::pair(shape.second, shape.first);
  require(values.ndim() == 1 && static_cast<std::size_t>(starts.size()) == lines + 1, kMalformed);
  HeldTable table;
  table.rows = shape.first;
  table.columns = shape.second;
  table.layout = by_rows ? Table::Layout::sparse_rows : Table::Layout::sparse_columns;
  table.sparse = {starts.data(), indices.data(), view_along_rows(values),
                  absent_is_missing ? std::nan("") : 0};
  require(table.sparse.is_well_formed(lines, length, std::min(indices.size(), values.size())), kMalformed);
  table.arrays = {starts, indices, values};
  return table;
}

// The table in a layout that training takes.
HeldTable by_columns(const HeldTable& table, int threads) {
  if (table.layout != Table::Layout::sparse_rows) return table;
  const py::ssize_t entries = table.sparse.starts[table.rows];
  Array<std::int64_t> starts(static_cast<py::ssize_t>(table.columns) + 1);
  Array<std::int32_t> rows(entries);
  py::array values(table.arrays.back().dtype(), std::vector{entries});
  HeldTable columns = table;
  columns.layout = Table::Layout::sparse_columns;
  columns.sparse = {starts.data(), rows.data(), view_along_rows(values), table.sparse.absent};
  columns.arrays = {starts, rows, values};
  Team::assemble(threads, [&](Team& team) {
    transpose(team, table, values.itemsize(), starts.mutable_data(), rows.mutable_data(),
              static_cast<char*>(values.mutable_data()));
  });
  return columns;
}

// The table in a layout for many passes. Sparse rows are spread out if that takes only a few times their
// memory.
HeldTable for_many_passes(const HeldTable& table) {
  constexpr std::size_t kMostCellsPerEntry = 8;
  if (table.layout != Table::Layout::sparse_rows) return table;
  const Compressed& from = table.sparse;
  if (table.rows * table.columns > kMostCellsPerEntry * static_cast<std::size_t>(from.starts[table.rows]))
    return table;
  py::array_t<double, py::array::f_style> matrix({table.rows, table.columns});
  double* const cells = matrix.mutable_data();
  {
    const py::gil_scoped_release release;
    std::fill_n(cells, table.rows * table.columns, from.absent);
    for (std::size_t row = 0; row < table.rows; ++row) {
      for (std::int64_t at = from.starts[row]; at < from.starts[row + 1]; ++at)
        from.values.read(at, 1, cells + from.indices[at] * table.rows + row);
    }
  }
  return from_matrix(matrix);
}

Array<double> read_column(const HeldTable& table, std::size_t column) {
  require(column < table.columns, "no such column");
  Array<double> values(static_cast<py::ssize_t>(table.rows));
  table.read(column, 0, table.rows, values.mutable_data());
  return values;
}

void set_cells(HeldTable& table, std::size_t column, const py::array& cells) {
  require(column < table.dense.size() && cells.ndim() == 1 &&
              static_cast<std::size_t>(cells.size()) == table.rows,
          "the cells do not fit the table");
  table.dense[column] = view_along_rows(cells);
  table.arrays.push_back(cells);
}

void set_contents(HeldTable& table, std::size_t column, std::shared_ptr<Contents> contents,
                  std::size_t rows) {
  require(column < table.dense.size() && rows == table.rows, "the contents do not fit the table");
  table.contents.resize(std::max(table.contents.size(), column + 1));
  table.contents[column] = std::move(contents);
}

void set_bags(HeldTable& table, std::size_t column, const std::shared_ptr<Contents>& contents) {
  set_contents(table, column, contents, contents->bags.of_row.size());
}

void set_vectors(HeldTable& table, std::size_t column, const py::array& matrix) {
  require(matrix.ndim() == 2 && matrix.shape(1) > 0 && (matrix.flags() & py::array::c_style) != 0,
          "vectors must lie end to end");
  Vectors vectors{static_cast<std::size_t>(matrix.shape(1)), view_along_rows(matrix)};
  vectors.values.stride = matrix.itemsize();
  set_contents(table, column, std::make_shared<Contents>(Contents{.vectors = vectors}), matrix.shape(0));
  table.arrays.push_back(matrix);
}

}  // namespace

void bind_table(py::module_& module) {
  const py::class_<Contents, std::shared_ptr<Contents>> bags(module, "Bags");
  py::class_<HeldTable>(module, "Table")
      .def_static("from_matrix", &from_matrix)
      .def_static("from_columns", &from_columns)
      .def_static("from_sparse", &from_sparse)
      .def("by_columns", &by_columns)
      .def("for_many_passes", &for_many_passes)
      .def("column", &read_column)
      .def("set_cells", &set_cells)
      .def("set_bags", &set_bags, py::arg(), py::arg().none(false))
      .def("set_vectors", &set_vectors)
      .def_readonly("rows", &HeldTable::rows)
      .def_readonly("columns", &HeldTable::columns);
}

}  // namespace boscage
