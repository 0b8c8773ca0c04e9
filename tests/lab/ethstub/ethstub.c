// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Test-only Ethernet device, stub0, with DCB, ethtool and a devlink health reporter. It drops all traffic.
 * Write "ethtool -S" lines to /proc/ethstub/statistics, a module's memory to /proc/ethstub/module,
 * and anything to /proc/ethstub/fail. A write to /proc/ethstub/hold keeps the devlink lock until it is killed. */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <net/dcbnl.h>
#include <net/devlink.h>

static struct platform_device* board;
static struct net_device* stub;
static struct devlink* devlink;
static struct devlink_health_reporter* reporter;
static struct proc_dir_entry* folder;
static struct ieee_pfc pfc = {.pfc_cap = 8};
static char statistics[65536];
static u8 memory[128 * 20]; /* the lower half, and then each page's upper half */

static ssize_t take(void* target, size_t room, const char __user* data, size_t size, loff_t* at) {
    if (*at == 0) memset(target, 0, room);
    return simple_write_to_buffer(target, room - 1, at, data, size);
}

static ssize_t write_statistics(struct file* file, const char __user* data, size_t size, loff_t* at) {
    return take(statistics, sizeof(statistics), data, size, at);
}

static ssize_t write_module(struct file* file, const char __user* data, size_t size, loff_t* at) {
    return take(memory, sizeof(memory), data, size, at);
}

static ssize_t write_failure(struct file* file, const char __user* data, size_t size, loff_t* at) {
    devlink_health_report(reporter, "planted", NULL);
    return size;
}

static ssize_t hold_lock(struct file* file, const char __user* data, size_t size, loff_t* at) {
    devl_lock(devlink);
    while (!signal_pending(current)) msleep(50);
    devl_unlock(devlink);
    return size;
}

static int each_statistic(u8* names, u64* values) {
    const char *line, *end;
    int count = 0;

    for (line = statistics; (end = strchr(line, '\n')); line = end + 1) {
        const char* name = skip_spaces(line);
        const char* colon = end;
        u64 value;

        while (colon > name && *colon != ':') colon--;
        if (colon <= name || colon + 1 == end || sscanf(colon + 1, "%llu", &value) != 1) continue;
        if (names) strscpy(names + count * ETH_GSTRING_LEN, name, min_t(int, colon - name + 1, ETH_GSTRING_LEN));
        if (values) values[count] = value;
        count++;
    }
    return count;
}

static int count_strings(struct net_device* dev, int set) {
    return set == ETH_SS_STATS ? each_statistic(NULL, NULL) : -EOPNOTSUPP;
}

static void get_strings(struct net_device* dev, u32 set, u8* names) { each_statistic(names, NULL); }
static void get_values(struct net_device* dev, struct ethtool_stats* all, u64* values) { each_statistic(NULL, values); }
static void get_pause(struct net_device* dev, struct ethtool_pauseparam* pause) {}
static void get_fec_stats(struct net_device* dev, struct ethtool_fec_stats* fec) {
    fec->uncorrectable_blocks.total = 17;
}

static int get_fec(struct net_device* dev, struct ethtool_fecparam* fec) {
    fec->fec = fec->active_fec = ETHTOOL_FEC_RS;
    return 0;
}

static int get_reason(struct net_device* dev, struct ethtool_link_ext_state_info* info) {
    info->link_ext_state = ETHTOOL_LINK_EXT_STATE_NO_CABLE;
    return 0;
}

static int read_module(struct net_device* dev, const struct ethtool_module_eeprom* page, struct netlink_ext_ack* ack) {
    const size_t at = page->offset + page->page * 128;

    if (memory[0] == 0 || at + page->length > sizeof(memory)) return -EIO;
    memcpy(page->data, memory + at, page->length);
    return page->length;
}

static int get_pfc(struct net_device* dev, struct ieee_pfc* answer) {
    *answer = pfc;
    return 0;
}

static int set_pfc(struct net_device* dev, struct ieee_pfc* wanted) {
    pfc = *wanted;
    return 0;
}

static u8 get_dcbx(struct net_device* dev) { return DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE; }

static netdev_tx_t drop(struct sk_buff* skb, struct net_device* dev) {
    dev_kfree_skb_any(skb);
    return NETDEV_TX_OK;
}

static int set_carrier(struct net_device* dev, bool on) {
    on ? netif_carrier_on(dev) : netif_carrier_off(dev);
    return 0;
}

static const struct net_device_ops device_ops = {.ndo_start_xmit = drop, .ndo_change_carrier = set_carrier};
static const struct dcbnl_rtnl_ops dcb_ops = {.ieee_getpfc = get_pfc, .ieee_setpfc = set_pfc, .getdcbx = get_dcbx};
static const struct ethtool_ops tool_ops = {
    .get_link = ethtool_op_get_link,
    .get_link_ext_state = get_reason,
    .get_sset_count = count_strings,
    .get_strings = get_strings,
    .get_ethtool_stats = get_values,
    .get_pauseparam = get_pause,
    .get_fecparam = get_fec,
    .get_fec_stats = get_fec_stats,
    .get_module_eeprom_by_page = read_module,
};
static const struct devlink_ops no_devlink_ops;
static const struct devlink_health_reporter_ops reporter_ops = {.name = "fw"};
static const struct proc_ops files[] = {{.proc_write = write_statistics},
                                        {.proc_write = write_module},
                                        {.proc_write = write_failure},
                                        {.proc_write = hold_lock}};

/* It is for a guest that is thrown away, so it cannot be unloaded. */
static int __init start(void) {
    board = platform_device_register_simple("ethstub", 0, NULL, 0);
    stub = alloc_netdev(0, "stub0", NET_NAME_UNKNOWN, ether_setup);
    if (IS_ERR(board) || !stub) return -ENOMEM;
    devlink = devlink_alloc(&no_devlink_ops, 0, &board->dev);
    reporter = devlink_health_reporter_create(devlink, &reporter_ops, 0, NULL);
    devlink_register(devlink);

    folder = proc_mkdir("ethstub", NULL);
    proc_create("statistics", 0200, folder, &files[0]);
    proc_create("module", 0200, folder, &files[1]);
    proc_create("fail", 0200, folder, &files[2]);
    proc_create("hold", 0200, folder, &files[3]);

    SET_NETDEV_DEV(stub, &board->dev);
    eth_hw_addr_random(stub);
    stub->max_mtu = 9600;
    stub->netdev_ops = &device_ops;
    stub->dcbnl_ops = &dcb_ops;
    stub->ethtool_ops = &tool_ops;
    return register_netdev(stub);
}

module_init(start);
MODULE_LICENSE("Dual MIT/GPL");
