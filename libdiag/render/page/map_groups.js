// Sorts the switches into a core, pods and racks.

/**
 * @typedef {{switches: Part[], rails: Map<Part, string>}} Rack
 * @typedef {{spines: Part[], racks: Rack[]}} Pod
 */

/**
 * The groups that `tiesOf` holds together: two switches with a tie in common are in one.
 * @param {Part[]} switches
 * @param {(node: Part) => (Part | string)[]} tiesOf
 */
function tiedGroups(switches, tiesOf) {
    const ties = new Map(switches.map(node => [node, tiesOf(node)]));
    const holders =
        groupBy(switches.flatMap(node => (ties.get(node) ?? []).map(tie => ({node, tie}))), each => each.tie);

    const seen = new Set();
    return switches.flatMap(first => {
        if (seen.has(first)) return [];

        const group = new Set([first]);
        for (const node of group) {
            seen.add(node);
            for (const tie of ties.get(node) ?? []) {
                for (const holder of holders.get(tie) ?? []) group.add(holder.node);
                holders.delete(tie);
            }
        }
        return [[...group].sort((one, other) => byName(one.short, other.short))];
    });
}

/**
 * The far ends of its cables to hosts.
 * @param {Part} node
 */
function hostPortsOf(node) {
    return node.ports.flatMap(port => port.peer && !port.peer.node.isSwitch ? [port.peer] : []);
}

/**
 * The device by which most hosts of a leaf are cabled to it, if there is one.
 * @param {Part} leaf
 */
function railOf(leaf) {
    const devices = hostPortsOf(leaf).map(port => port.node.name.split(' ').slice(1).join(' '));
    return [...groupBy(devices, device => device)].find(([, all]) => 2 * all.length > devices.length)?.[0] ?? '';
}

/**
 * Leaves that serve the same hosts are the rails of one rack. All other leaves stand together.
 * @param {Part[]} leaves
 * @returns {Rack[]}
 */
function racksOf(leaves) {
    const groups = tiedGroups(leaves, leaf => hostPortsOf(leaf).map(port => port.node.host).filter(Boolean));
    const racks = groups.filter(group => group.length > 1).map(switches => {
        const rails = new Map(switches.map(leaf => [leaf, railOf(leaf)]));
        return {switches, rails: new Set(rails.values()).size > 1 ? rails : new Map()};
    });

    const single = groups.filter(group => group.length === 1).flat();
    return single.length ? [...racks, {switches: single, rails: new Map()}] : racks;
}

/**
 * A pod is the leaves and spines that reach each other without the core.
 * @param {Model} model
 * @returns {{core: Part[][], pods: Pod[]}}
 */
function groupsOf(model) {
    const switches = [...model.nodes.values()].filter(node => node.isSwitch);
    switches.sort((one, other) => byName(one.short, other.short));

    const spinesOf = (/** @type {Part} */ node) =>
        node.tier === 2 ? [node] : node.ports.flatMap(port => port.peer?.node.tier === 2 ? [port.peer.node] : []);
    const pods = tiedGroups(switches.filter(node => node.tier <= 2), spinesOf)
                     .map(group => ({
                              spines: group.filter(node => node.tier === 2),
                              racks: racksOf(group.filter(node => node.tier < 2)),
                          }));

    const tiers = groupBy(switches.filter(node => node.tier > 2), node => node.tier);
    return {core: [...tiers].sort(([one], [other]) => other - one).map(([, nodes]) => nodes), pods};
}
