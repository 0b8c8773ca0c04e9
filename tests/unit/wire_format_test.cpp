// Our field offsets against libibmad's, which were written by others.
#include <infiniband/mad.h>

#include "mad/sa.hpp"
#include "model/counter_catalogue.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

bool same_field(Field ours, int theirs) {
    Random random;
    for (int round = 0; round < 20; ++round) {
        Mad bytes{};
        for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
        const auto field = static_cast<MAD_FIELDS>(theirs);
        const std::uint64_t value =
            ours.width > 32 ? mad_get_field64(bytes.data(), 0, field) : mad_get_field(bytes.data(), 0, field);
        if (get(bytes, ours) != value) return false;
    }
    return true;
}

int field_named(std::string_view name, int first, int end) {
    for (int field = first; field < end; ++field) {
        if (name == mad_field_name(static_cast<MAD_FIELDS>(field))) return field;
    }
    return IB_NO_FIELD;
}

}  // namespace

TEST_CASE("headers and attributes lie where libibmad has them") {
    const std::vector<std::pair<Field, int>> pairs{
        {mad_field::method, IB_MAD_METHOD_F},
        {mad_field::status, IB_MAD_STATUS_F},
        {mad_field::hop_count, IB_DRSMP_HOPCNT_F},
        {mad_field::attribute, IB_MAD_ATTRID_F},
        {mad_field::modifier, IB_MAD_ATTRMOD_F},
        {spec_of(MadClass::subnet).key_field, IB_MAD_MKEY_F},
        {spec_of(MadClass::administration).key_field, IB_SA_MKEY_F},
        {mad_field::sa_record_words, IB_SA_ATTROFFS_F},
        {mad_field::sa_component_mask, IB_SA_COMPMASK_F},
        {NodeInfo::type_field, IB_NODE_TYPE_F},
        {NodeInfo::port_count_field, IB_NODE_NPORTS_F},
        {NodeInfo::guid_field, IB_NODE_GUID_F},
        {NodeInfo::system_image_guid_field, IB_NODE_SYSTEM_GUID_F},
        {NodeInfo::port_guid_field, IB_NODE_PORT_GUID_F},
        {NodeInfo::device_id_field, IB_NODE_DEVID_F},
        {NodeInfo::local_port_field, IB_NODE_LOCAL_PORT_F},
        {NodeInfo::vendor_id_field, IB_NODE_VENDORID_F},
        {SwitchInfo::enhanced_port0_field, IB_SW_ENHANCED_PORT0_F},
        {SwitchInfo::linear_top_field, IB_SW_LINEAR_FDB_TOP_F},
        {PortInfo::lid_field, IB_PORT_LID_F},
        {PortInfo::subnet_prefix_field, IB_PORT_GID_PREFIX_F},
        {PortInfo::lmc_field, IB_PORT_LMC_F},
        {PortInfo::capability_mask_field, IB_PORT_CAPMASK_F},
        {PortInfo::capability_mask2_field, IB_PORT_CAPMASK2_F},
        {PortInfo::state_field, IB_PORT_STATE_F},
        {PortInfo::physical_state_field, IB_PORT_PHYS_STATE_F},
        {PortInfo::width_active_field, IB_PORT_LINK_WIDTH_ACTIVE_F},
        {PortInfo::speed_active_field, IB_PORT_LINK_SPEED_ACTIVE_F},
        {PortInfo::ext_active_field, IB_PORT_LINK_SPEED_EXT_ACTIVE_F},
        {PortInfo::ext_enabled_field, IB_PORT_LINK_SPEED_EXT_ENABLED_F},
        {PathRecord::by_dlid.field, IB_SA_PR_DLID_F},
        {NodeRecord::by_port_guid.field, IB_SA_NR_PORT_GUID_F},
    };
    for (const auto& [ours, theirs] : pairs) {
        INFO(mad_field_name(static_cast<MAD_FIELDS>(theirs)));
        CHECK(same_field(ours, theirs));
    }
}

TEST_CASE("counters lie where libibmad has them") {
    for (const CounterSpec& spec : all_counters()) {
        INFO(spec.stock_name);
        const int wide = std::max(field_named(spec.stock_name, IB_PC_EXT_FIRST_F, IB_PC_EXT_LAST_F),
                                  field_named(spec.stock_name, IB_PC_EXT_COUNTER_SELECT2_F, IB_PC_EXT_ERR_LAST_F));
        CHECK(same_field(spec.wide, wide));
        // libibmad 44 has the narrow QP1Dropped on top of VL15Dropped.
        if (spec.narrow.width == 0 || spec.id == Counter::qp1_dropped) continue;
        CHECK(same_field(spec.narrow, field_named(spec.stock_name, IB_PC_FIRST_F, IB_PC_LAST_F)));
    }
}

TEST_CASE("each class is laid out as libibmad lays it out") {
    const Keys keys{0x1111, 0x2222, 0x3333};
    for (const int number : {0x01, 0x04, 0x05, 0x09, 0x0A, 0x0F, 0x21, 0x30, 0x32, 0x33, 0x4F}) {
        CAPTURE(number);
        Request request{.to = {.lid = {7}}, .mad_class = static_cast<MadClass>(number), .attribute = {0x11}};
        request.payload.fill(0xAB);
        Mad ours = encode(request, 5, keys);
        const std::map<int, int> offsets{
            {0x01, IB_SMP_DATA_OFFS}, {0x04, IB_PC_DATA_OFFS}, {0x05, IB_BM_DATA_OFFS}, {0x21, IB_CC_DATA_OFFS}};
        const int vendor_offset =
            mad_is_vendor_range1(number) != 0 ? IB_VENDOR_RANGE1_DATA_OFFS : IB_VENDOR_RANGE2_DATA_OFFS;

        ib_rpc_cc_t call{};
        call.mgtclass = number;
        call.method = IB_MAD_METHOD_GET;
        call.attr.id = 0x11;
        call.trid = 5;
        call.mkey = number == 0x01 ? keys.m_key : 0;
        call.cckey = keys.cc_key;
        call.oui = IB_OPENIB_OUI;
        call.dataoffs = offsets.contains(number) ? offsets.at(number) : vendor_offset;
        call.datasz = number == 0x01 ? IB_SMP_DATA_SIZE : IB_MAD_SIZE - call.dataoffs;
        Mad theirs{};
        mad_encode(theirs.data(), reinterpret_cast<ib_rpc_t*>(&call), nullptr, request.payload.data());
        CHECK(ours == theirs);
    }
}

}  // namespace diag::test
