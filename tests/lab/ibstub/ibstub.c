// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Test-only link type: ARPHRD_INFINIBAND, 20-byte addresses, drops all traffic.
 * ip link add ib0 type ibstub */
#include <linux/if_arp.h>
#include <linux/if_infiniband.h>
#include <linux/module.h>
#include <net/rtnetlink.h>

static netdev_tx_t stub_xmit(struct sk_buff* skb, struct net_device* dev) {
    dev_kfree_skb_any(skb);
    return NETDEV_TX_OK;
}

static int stub_set_address(struct net_device* dev, void* addr) {
    dev_addr_set(dev, (u8*)addr + offsetof(struct sockaddr, sa_data));
    return 0;
}

static const struct net_device_ops stub_ops = {
    .ndo_start_xmit = stub_xmit,
    .ndo_set_mac_address = stub_set_address,
};
/* Without header_ops the kernel marks every new neighbour NOARP. */
static const struct header_ops stub_header_ops;

static void stub_setup(struct net_device* dev) {
    static const u8 broadcast[INFINIBAND_ALEN] = {0x00, 0xff, 0xff, 0xff,        0xff, 0x12, 0x40,
                                                  0x1b, 0xff, 0xff, [16] = 0xff, 0xff, 0xff, 0xff};

    dev->netdev_ops = &stub_ops;
    dev->header_ops = &stub_header_ops;
    dev->type = ARPHRD_INFINIBAND;
    dev->addr_len = INFINIBAND_ALEN;
    dev->mtu = 2044;
    dev->flags = IFF_BROADCAST | IFF_MULTICAST;
    dev->needs_free_netdev = true;
    memcpy(dev->broadcast, broadcast, sizeof(broadcast));
}

static struct rtnl_link_ops stub_link = {.kind = "ibstub", .setup = stub_setup};
module_driver(stub_link, rtnl_link_register, rtnl_link_unregister);
MODULE_LICENSE("Dual MIT/GPL");
