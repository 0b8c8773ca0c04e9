// One search for hosts, switches, cables and findings, by whatever a tool prints about them.

/**
 * From any of its forms: with or without 0x and leading zeros, S-..., H-..., with colons, or as the end of a GID.
 * @param {string} word
 */
function guidIn(word) {
    const groups = /(?:^|:)([0-9a-f]{1,4}):([0-9a-f]{1,4}):([0-9a-f]{1,4}):([0-9a-f]{1,4})$/.exec(word);
    const digits = groups?.slice(1).map(group => group.padStart(4, '0')).join('') ??
        /^(?:0x|[sh]-?)?([0-9a-f]{10,16})$/.exec(word)?.[1];
    return digits ? '0x' + digits.padStart(16, '0') : null;
}

/**
 * A test for a text in lower case. The word may be a shell pattern, or a host list such as gpu[01-16].
 * @param {string} word
 * @returns {(text: string) => boolean}
 */
function matcherFor(word) {
    // Commas outside brackets part a list.
    const items = word.split(/,(?![^[]*\])/).filter(Boolean);
    if (items.length > 1) {
        const matchers = items.map(matcherFor);
        return text => matchers.some(matches => matches(text));
    }

    const guid = guidIn(word);
    const list = /^([^[]*)\[([\d,-]+)\]([^[]*)$/.exec(word);
    if (list) {
        const [, start, ranges, end] = list;
        const bounds = ranges.split(',').map(range => range.split('-').map(Number));
        return text => text.split(/\s/).some(name => {
            const digits =
                name.startsWith(start) && name.endsWith(end) ? name.slice(start.length, name.length - end.length) : '';
            return /^\d+$/.test(digits) && bounds.some(([low, high = low]) => +digits >= low && +digits <= high);
        });
    }

    const pieces = word.split('*');
    return text => {
        let at = 0;
        return (guid !== null && text.includes(guid)) || pieces.every(piece => (at = text.indexOf(piece, at)) >= 0);
    };
}

/**
 * An IPv4 address, from the GID that holds it.
 * @param {string} text
 */
function withPlainAddresses(text) {
    const dotted = (/** @type {string} */ digits) =>
        digits.replace(':', '').match(/../g)?.map(pair => parseInt(pair, 16)).join('.') ?? '';
    return text.replace(/(?:0000:){5}ffff:(\w{4}:\w{4})/, (_, digits) => dotted(digits))
        .replace(/::ffff:(?=\d+\.)/, '');
}

/**
 * Of a pasted cable, its first end will do.
 * @param {string} typed
 */
function parseQuery(typed) {
    let text = withPlainAddresses(typed.toLowerCase()).split(/<->|\u2194/)[0].replace(/^\s*(at|id:)\s/, '');
    const take = (/** @type {RegExp} */ pattern) => {
        const found = pattern.exec(text);
        text = text.replace(pattern, ' ');
        return found?.[1];
    };

    const lid = take(/\blid:? +(0x[0-9a-f]+|\d+)\b/);
    const label = take(/(?:\blabel |^|\s|\()(\d+\/\d+(?:\/\d+)*|sw\d+p\d+)(?=$|[\s)])/);
    const port = take(/\bport +(\d+)\b/) ?? take(/(?<=")\[(\d+)\]/) ?? take(/(?<=^[a-z]\w*_\w+)[:/](\d+)$/);
    const words = text.split(/[\s"'(){}]+/)
                      .map(word => word.replace(/^\w+=|[,:]$/g, ''))
                      .filter(word => !/^(|switch|adapter|host|serial|guid|[:,])$/.test(word));

    // "leaf07 5" is a port, and a number alone a LID or a part of a name.
    const isNumber = (/** @type {string | undefined} */ word) => /^(\d{1,5}|0x[0-9a-f]{1,4})$/.test(word ?? '');
    const number = port ?? (words.length > 1 && isNumber(words.at(-1)) ? words.pop() : undefined);
    return {
        matchers: words.map(matcherFor),
        lid: lid === undefined ? null : Number(lid),
        perhapsLid: words.length === 1 && isNumber(words[0]) ? Number(words[0]) : null,
        port: number === undefined ? null : Number(number),
        label,
    };
}

/** @param {Part} node */
function nodeSearchText(node) {
    return [node.name, node.short, node.host, node.key, ...node.details.map(([, text]) => text)]
        .join(' ')
        .toLowerCase();
}

/** @param {Port} port */
function portSearchText(port) {
    const texts = [port.state, port.rate, port.device, port.lost && 'missing', ...port.details.map(([, text]) => text)];
    return [...texts, ...port.errors?.map(([name]) => name) ?? []].filter(Boolean).join(' ').toLowerCase();
}

/**
 * @param {Model} model
 * @param {string} typed
 */
function searchExactly(model, typed) {
    const {matchers, lid, perhapsLid, port: number, label} = parseQuery(typed);
    const fits = (/** @type {string} */ text) => matchers.every(matches => matches(text));
    const namesAPort = number !== null || label !== undefined;
    /** @type {{nodes: Part[], ports: Port[]}} */
    const found = {nodes: [], ports: []};

    for (const node of model.nodes.values()) {
        const hasLid = (/** @type {number | null} */ wanted) =>
            wanted !== null && node.ports.some(port => port.lid === wanted);
        if (lid !== null && !hasLid(lid)) continue;

        const text = [nodeSearchText(node), ...node.isSwitch ? [] : node.ports.map(port => port.guid)].join(' ');
        const isTheNode = perhapsLid === null ? fits(text) : hasLid(perhapsLid) || fits(node.name.toLowerCase());
        if (isTheNode && !namesAPort) {
            hasLid(perhapsLid) ? found.nodes.unshift(node) : found.nodes.push(node);
        } else if (perhapsLid === null || isTheNode) {
            found.ports.push(...node.ports.filter(
                port => (number ?? port.number) === port.number && (label ?? port.label) === port.label &&
                    (isTheNode || fits(`${text} ${portSearchText(port)}`))));
        }
    }

    const isAsked = matchers.length > 0 && !namesAPort && perhapsLid === null;
    const findingText = (/** @type {Finding} */ each) => [each.id, each.evidence, ...placesOf(each).flat().map(endText)]
                                                             .join(' ')
                                                             .toLowerCase();
    return {...found, findings: isAsked ? model.findings.filter(each => fits(findingText(each))) : []};
}

/**
 * A line of a tool has words that describe no part. Its first GUID or quoted name then stands for it.
 * @param {Model} model
 * @param {string} typed
 */
function search(model, typed) {
    const guid = /(?:0x|\b[sh]-)[0-9a-f]{10,16}\b/i.exec(typed)?.[0];
    const name = /"([^"]+)"/.exec(typed)?.[1];
    const port = /\bport +\d+/i.exec(typed)?.[0] ?? '';

    for (const words of [typed, guid && `${guid} ${port}`, guid, name, typed.split(',')[0]]) {
        const found = words ? searchExactly(model, words) : null;
        if (found && found.nodes.length + found.ports.length + found.findings.length > 0) return found;
    }
    return {nodes: [], ports: [], findings: []};
}

/** @param {Model} model */
function searchView(model) {
    const typed = currentRoute().settings.get('q') ?? '';
    if (!typed.trim())
        return section(
            'Search',
            remark('Type or paste a name, a GUID, a LID, a port, a serial number, an address or the ID of a finding.'));

    const {nodes, ports, findings} = search(model, typed);
    const list = (/** @type {string} */ title, /** @type {Part[]} */ some) => {
        const item = (/** @type {Part} */ node) => make(
            'li', {'data-key': node.key}, nodeLink(node), make('span', {class: 'id'}, ` ${guidOf(node)} `),
            healthRanks.has(nodeHealth(node)) && nodeBadge(node));
        return some.length > 0 &&
            section(
                   title, make('ul', {class: 'found'}, some.slice(0, 60).map(item)),
                   some.length > 60 && remark(`And ${some.length - 60} more.`));
    };

    return [
        nodes.length + ports.length + findings.length === 0 && section('Search', remark(`Nothing matches ${typed}`)),
        list('Switches', nodes.filter(node => node.isSwitch)),
        list('Hosts', nodes.filter(node => !node.isSwitch)),
        ports.length > 0 &&
            section('Ports and cables', portTable('ports', ports, `node port lid ${usualColumns}`, {rows: 50})),
        findings.length > 0 && section('Findings', findingList(model, findings)),
    ];
}
