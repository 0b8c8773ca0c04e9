// The views of a host, a switch and a cable.

const usualColumns = 'finding peer state rate sent received load wait recent errors light';

/**
 * @param {string} kind
 * @param {Content} name
 * @param {...Content} more
 */
function heading(kind, name, ...more) {
    return make('h2', {class: 'part'}, make('span', {class: 'quiet'}, `${kind} `), name, ' ', ...more);
}

/** @param {string} what */
function notFound(what) {
    return section('Not found', remark(`There is no such ${what} in what was read.`));
}

/**
 * The findings, and below `middle` the plots and the changes.
 * @param {Model} model
 * @param {Part[]} nodes
 * @param {Port[]} ports
 * @param {Content} middle
 * @param {Port[][]} plotted
 */
function partSections(model, nodes, ports, middle, plotted) {
    const own = new Set([...nodes, ...ports].flatMap(each => each.findings));
    const findings = model.findings.filter(each => own.has(each));
    const changes = changesAt(model, ports, findings);

    return make(
        'div', {}, findingList(model, findings), middle,
        section('Over time', plotted.filter(some => some.length).map(some => plotsOf(model, some))),
        changes.length > 0 && section('What has changed', changeList(model, changes)));
}

/**
 * Odd cages above even ones, and a cage's ports side by side.
 * @param {Part} node
 */
function frontPanel(node) {
    const cageOf = (/** @type {Port} */ port) =>
        /^(\d+\/\d+)\/|^(sw\d+)p/.exec(port.label)?.[0] ?? port.label + port.id;
    const cages = [...groupBy(node.ports, cageOf).values()].map(
        ports => make('div', {class: 'cage'}, ports.map(port => {
            const health = portHealth(port);
            const title =
                `Port ${portText(port)}: ${healthWords[health][1]}` + (port.peer ? `, to ${port.peer.node.short}` : '');
            return make(
                'a', {href: cableAddress(port), class: `switch ${health}`, title, 'aria-label': title},
                healthWords[health][0] + (port.label.replace(/^1\//, '') || port.number || ''));
        })));

    const columns = groupBy(cages.entries(), ([at]) => at >> 1);
    return make(
        'div', {class: 'panel'}, [...columns.values()].map(pair => make('div', {}, pair.map(([, cage]) => cage))));
}

/** @param {Part} node */
function switchBadge(node) {
    const bad = node.ports.filter(port => healthRanks.has(portHealth(port)));
    if (!bad.length || healthRanks.has(nodeHealth(node))) return nodeBadge(node);

    const findings = bad.flatMap(port => port.findings).filter(blames);
    return badge(findings.length ? healthOf(findings, []) : 'missing', `at ${counted(bad.length, 'port')}`);
}

/** @param {Port[]} ports */
function linkedAmong(ports) {
    return ports.filter(port => port.number && (port.peer || port.rate || port.device));
}

/**
 * @param {Model} model
 * @param {string[]} operands
 */
function switchView(model, [key]) {
    const node = model.nodes.get(key);
    if (!node?.isSwitch) return notFound('switch');

    const lid = node.ports[0]?.lid;
    const working = node.ports.filter(port => port.peer && !port.lost);
    const uplinks = working.filter(port => (port.peer?.node.tier ?? 0) > node.tier);
    const ports = section('Ports', frontPanel(node), portTable('ports', node.ports, `port ${usualColumns}`));
    return [
        heading('Switch', node.short, switchBadge(node), mapLink(model, node)),
        detailList([
            ['Name', node.name !== node.short && node.name],
            ['GUID', guidOf(node)],
            ['LID', lid],
            ['Tier', model.update.is_whole && (node.tier === 1 ? '1, a leaf' : node.tier)],
            [
                'Links',
                model.update.is_whole && !node.missing && `${working.length}, with ${counted(uplinks.length, 'uplink')}`
            ],
            ...node.details,
        ]),
        partSections(model, [node], node.ports, ports, [linkedAmong(node.ports)]),
    ];
}

/** @param {Port} port */
function portDetails(port) {
    return make(
        'div', {class: 'card', 'data-key': port.id},
        make('h3', {}, nodeLink(port.node), ` port ${portText(port)} `, port.node.missing && nodeBadge(port.node)),
        detailList([
            ['GUID', port.guid || guidOf(port.node)],
            ['LID', port.lid],
            ['State', port.state],
            ['Rate', port.rate],
            ...port.details,
            ...port.node.isSwitch ? [] : port.node.details,
        ]));
}

/**
 * @param {Model} model
 * @param {string} kind
 * @param {string} name
 * @param {Part[] | undefined} adapters
 */
function adaptersView(model, kind, name, adapters) {
    if (!adapters) return notFound(kind.toLowerCase());

    const ports = [...adapters].sort((one, other) => byName(one.name, other.name)).flatMap(node => node.ports);
    const missing = adapters.filter(node => node.missing).length;
    const health = missing ? 'missing' : healthOf([...adapters, ...ports].flatMap(each => each.findings), ports);
    const middle = section(
        'Ports', portTable('ports', ports, `node port ${usualColumns}`),
        make('div', {class: 'cards'}, ports.map(portDetails)));

    const absence = missing < adapters.length ? `${counted(missing, 'adapter')} missing` : adapters[0].missing;

    // The finding about a lost switch is also that of the hosts behind it.
    const lostSwitches = ports.flatMap(port => port.peer?.node.missing ? [port.peer.node] : []);
    return [
        heading(kind, name, badge(health, missing ? absence : undefined), mapLink(model, adapters[0])),
        partSections(model, [...adapters, ...lostSwitches], ports, middle, [linkedAmong(ports)]),
    ];
}

/**
 * @param {Model} model
 * @param {string[]} operands
 */
function hostView(model, [name]) {
    return adaptersView(model, 'Host', name, model.hosts.get(name));
}

/**
 * For one whose name tells no host.
 * @param {Model} model
 * @param {string[]} operands
 */
function adapterView(model, [key]) {
    const node = model.nodes.get(key);
    return adaptersView(model, 'Adapter', node?.short ?? '', node && [node]);
}

/**
 * @param {Model} model
 * @param {string[]} operands
 */
function cableView(model, [key, number]) {
    const port = portAt(model.nodes.get(key), Number(number));
    if (!port) return notFound('port');

    const ends = port.peer ? [port, port.peer] : [port];
    const name = ends.map(end => `${end.node.short} port ${portText(end)}`).join(' \u2194 ');
    const middle = section(
        port.peer ? 'Ends' : 'Port', portTable('ports', ends, `node port ${usualColumns.replace('peer ', '')}`),
        make('div', {class: 'cards'}, ends.map(portDetails)));
    const missing = ends.map(end => end.node).filter(node => node.missing);

    return [
        heading(port.peer ? 'Cable' : 'Port', name, badge(portHealth(port)), mapLink(model, port.node)),
        partSections(model, missing, ends, middle, ends.map(end => linkedAmong([end]))),
    ];
}
