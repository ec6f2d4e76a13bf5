// Which columns of a table are signals, and which hold times or indices.
#pragma once

#include "nodes/formats/table/time/table_clock.hpp"

namespace avrflow {

struct TableColumns {
  std::vector<Channel> channels;
  std::vector<std::size_t> channel_columns;  ///< The column of each channel.
  std::size_t column_count = 0;              ///< Any further cells must be empty.
  std::vector<std::size_t> empty_columns;    ///< Skipped: unnamed and initially empty.
  TableClock clock;
};

TableColumns find_columns(TextTable& table, const ReadOptions& options);

}  // namespace avrflow
