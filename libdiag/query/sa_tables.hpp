// The parts of SA records that are tables rather than fields.
#pragma once

#include "query/page.hpp"

namespace diag::sa_tables {

Page port_info_table(Bytes record, ShowKeys keys);
Page sl_table(Bytes record, ShowKeys keys);
Page pkey_table(Bytes record, ShowKeys keys);
Page arbitration_table(Bytes record, ShowKeys keys);
Page unicast_table(Bytes record, ShowKeys keys);
Page multicast_table(Bytes record, ShowKeys keys);
Page guid_table(Bytes record, ShowKeys keys);
Page service_data(Bytes record, ShowKeys keys);
Page subscription(Bytes record, ShowKeys keys);

}  // namespace diag::sa_tables
