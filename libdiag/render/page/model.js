// Turns the rows into nodes, ports and hosts, and ties the findings to them.

const digitValues = new Map(
    [...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'].map((digit, value) => [digit, value]));

/**
 * Gives each port its traffic and its waiting, which come packed as part_rows.hpp says.
 * @param {Port[]} ports
 * @param {string} rates
 */
function addRates(ports, rates) {
    let at = 0;
    const next = (/** @type {number} */ digits) => {
        if (!digitValues.has(rates[at])) return rates[at++] === '_' ? 0 : null;

        let code = 0;
        for (const end = at + digits; at < end; ++at) code = 64 * code + (digitValues.get(rates[at]) ?? 0);
        return code % 10 ** digits * 10 ** (Math.floor(code / 10 ** digits) - digits);
    };

    const likeTheirPeers = ports.filter(port => {
        port.sent = next(3);
        port.wait = next(2);
        const isLikeItsPeer = rates[at] === '=';
        port.received = next(3);
        return isLikeItsPeer;
    });
    for (const port of likeTheirPeers) port.received = port.peer?.sent ?? null;
}

/**
 * @param {Part} node
 * @param {PortRow} row
 * @param {string[] | undefined} labels
 * @returns {Port}
 */
function portOf(node, [, number, state, rate, gbps, lid, guid, , , errors, extras], labels) {
    return {
        node,
        number,
        id: `${guid ?? node.key}/${number}`,
        label: labels?.[number] ?? '',
        state,
        rate,
        gbps,
        lid,
        guid: guid ?? '',
        device: extras?.device ?? '',
        peer: null,
        lost: extras?.lost ?? false,
        errors,
        isReadTwice: false,
        sent: null,
        received: null,
        wait: null,
        light: extras?.light ?? null,
        details: extras?.details ?? [],
        findings: [],
    };
}

/**
 * Switches that have not been named all have their maker's name.
 * @param {Iterable<Part>} nodes
 */
function makeShortNamesUnique(nodes) {
    for (const alike of groupBy(nodes, node => node.short).values()) {
        if (alike.length === 1 && alike[0].short) continue;
        for (const node of alike)
            node.short =
                `${node.short.length > 20 ? node.short.split(' ')[0] : node.short} ${node.key.slice(-6)}`.trim();
    }
}

/**
 * @param {Base} base
 * @param {Update} update
 * @returns {Model}
 */
function modelOf(base, update) {
    const rows = update.rows.flatMap(row => Array.isArray(row) ? [row] : base.rows.slice(row.from, row.to));

    /** @type {Model} */
    const model = {
        update,
        nodes: new Map(),
        hosts: new Map(),
        ports: [],
        portsById: new Map(),
        findings: [],
        changes: [],
        checks: []
    };
    /** @type {Map<string, string[]>} */
    const panels = new Map();
    /** @type {PortRow[]} */
    const portRows = [];
    let node, labels;

    for (const row of rows) {
        if (row[0] === 'n') {
            const [, key, name, kind, tier, host, missing, panel, details] = row;
            node = model.nodes.get(key) ?? {
                key,
                name,
                short: shortName(name),
                isSwitch: kind === 'switch',
                tier,
                host,
                missing,
                details,
                ports: [],
                findings: []
            };
            model.nodes.set(key, node);
            labels = panels.get(panel);
        } else if (row[0] === 'p' && node) {
            const port = portOf(node, row, labels);
            port.isReadTwice = update.is_read_twice;
            node.ports.push(port);
            model.ports.push(port);
            model.portsById.set(port.id, port);
            portRows.push(row);
        }
        if (row[0] === 'l') panels.set(row[1], row[2]);
        if (row[0] === 'f') model.findings.push(row[1]);
        if (row[0] === 'c') model.changes.unshift(row[1]);
        if (row[0] === 'k') model.checks.push(row[1]);
    }

    // A port of unknown number is found from the other end of its cable.
    portRows.forEach(([, , , , , , , peerKey, peerNumber], at) => {
        const peer = peerKey && peerNumber ? portAt(model.nodes.get(peerKey), peerNumber) : undefined;
        if (peer) [model.ports[at].peer, peer.peer] = [peer, model.ports[at]];
    });

    addRates(model.ports, update.rates);
    makeShortNamesUnique(model.nodes.values());
    model.hosts = groupBy([...model.nodes.values()].filter(each => each.host), each => each.host);
    for (const finding of model.findings) markPlaces(model, finding);
    return model;
}

/**
 * @param {Part | undefined} node
 * @param {number | undefined} number
 */
function portAt(node, number) {
    const usual = node?.ports[(number ?? 0) - 1];
    return usual?.number === number ? usual : node?.ports.find(port => port.number === number);
}

/** @param {Finding} finding */
function placesOf(finding) {
    return [finding.place, ...finding.other_places ?? []].filter(place => place.length);
}

/**
 * @param {Model} model
 * @param {End} end
 * @returns {{node?: Part, port?: Port}}
 */
function locate(model, end) {
    const local = end.device ? model.ports.find(each => each.device === end.device && each.number === end.port) : null;
    const port = local ?? portAt(model.nodes.get(end.node_guid ?? ''), end.port) ??
        model.portsById.get(`${end.guid}/${end.port}`);
    return {port, node: port?.node ?? model.nodes.get(end.node_guid ?? end.guid ?? `named ${end.name}`)};
}

/**
 * What is missing takes the mark, and not the healthy neighbour from which that was seen.
 * @param {Model} model
 * @param {Finding} finding
 */
function markPlaces(model, finding) {
    const mark = (/** @type {Part | Port | null | undefined} */ part) => {
        if (part && part.findings.at(-1) !== finding) part.findings.push(finding);
    };

    for (const end of placesOf(finding).flat()) {
        const {node, port} = locate(model, end);
        const missing = [node, port?.peer?.node].find(each => each?.missing);
        if (missing) {
            mark(missing);
        } else if (port) {
            mark(port);
            mark(port.peer);
        } else if (node) {
            mark(node);
        } else if (end.port === undefined) {
            model.hosts.get(end.name ?? '')?.forEach(mark);
        }
    }
}

/** @param {Finding} finding */
function counts(finding) {
    return finding.severity !== 'note' && !finding.acknowledged;
}

/**
 * A port whose counters cannot be read is unknown, and not bad.
 * @param {Finding} finding
 */
function blames(finding) {
    return counts(finding) && finding.check !== 'counters-unreadable';
}

/** @param {Part} node */
function guidOf(node) {
    return node.key.startsWith('0x') ? node.key : '';
}

/**
 * One word, which is also a class of the style sheet.
 * @param {Finding[]} findings
 * @param {Port[]} ports
 */
function healthOf(findings, ports) {
    const severities = findings.filter(blames).map(each => each.severity);
    if (severities.length) return severities.includes('critical') ? 'critical' : 'warning';

    const linked = ports.filter(port => !port.lost && (port.peer || port.rate));
    if (!linked.length) return 'unused';
    return linked.some(port => port.errors) ? 'sound' : 'unread';
}

/** @param {Port} port */
function portHealth(port) {
    return port.lost ? 'missing' : healthOf(port.findings, [port]);
}

/** @param {Part} node */
function nodeHealth(node) {
    return node.missing ? 'missing' : healthOf(node.findings, node.ports);
}

/**
 * The share of its rate that the busier direction carries.
 * @param {Port} port
 */
function loadOf(port) {
    if (!port.gbps || (port.sent === null && port.received === null)) return null;
    return Math.max(port.sent ?? 0, port.received ?? 0) / port.gbps / 1e9;
}

/** @param {Port} port */
function newErrorsOf(port) {
    if (!port.isReadTwice) return null;

    // A counter that is full cannot show that nothing is new.
    const sum = port.errors?.reduce((all, [, , recent]) => all + recent, 0) ?? null;
    return sum === 0 && port.errors?.some(([, , , saturated]) => saturated) ? null : sum;
}

/** @param {Port} port */
function allErrorsOf(port) {
    return port.errors?.reduce((sum, [, total, recent]) => sum + (total ?? recent), 0) ?? null;
}
