// The parts of SA records that are tables rather than fields.
#pragma once

#include "render/page.hpp"

namespace diag::sa_tables {

Page port_info_table(Bytes record, ShowKeys keys, Parts parts);
Page sl_table(Bytes record, ShowKeys keys, Parts parts);
Page pkey_table(Bytes record, ShowKeys keys, Parts parts);
Page arbitration_table(Bytes record, ShowKeys keys, Parts parts);
Page unicast_table(Bytes record, ShowKeys keys, Parts parts);
Page multicast_table(Bytes record, ShowKeys keys, Parts parts);
Page guid_table(Bytes record, ShowKeys keys, Parts parts);
Page service_data(Bytes record, ShowKeys keys, Parts parts);
Page subscription(Bytes record, ShowKeys keys, Parts parts);

}  // namespace diag::sa_tables
