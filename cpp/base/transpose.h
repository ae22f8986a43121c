#pragma once

#include <cstdint>

#include "base/table.h"
#include "base/team.h"

namespace boscage {

// Writes a table of sparse rows as sparse columns. Values keep their type, of `value_bytes` each.
void transpose(Team& team, const Table& table, std::size_t value_bytes, std::int64_t* starts,
               std::int32_t* rows, char* values);

}  // namespace boscage
