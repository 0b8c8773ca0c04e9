// Tables that can be sorted, and the columns that describe a port.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(port: Port) => string | number | null} value It sorts by this, and null comes last.
 * @property {(port: Port) => Content} [cell] If that is more than the value.
 * @property {boolean} [isFigure]
 */

const healthWords = {
    critical: ['\u2716', 'critical'],
    warning: ['\u25b2', 'warning'],
    missing: ['?', 'missing'],
    unread: ['', 'counters not read'],
    sound: ['', 'no finding'],
    unused: ['', 'no link'],
};
/** @typedef {keyof typeof healthWords} Health */

/**
 * @param {Health} health
 * @param {string} [text]
 */
function badge(health, text) {
    const [sign, words] = healthWords[health];
    return make('span', {class: `badge ${health}`}, `${sign} ${text ?? words}`.trim());
}

/** @param {Part} node */
function nodeBadge(node) {
    return badge(nodeHealth(node), node.missing || undefined);
}

/** @param {Port} port */
function verdictCell(port) {
    const finding = port.findings.find(blames);
    const peerIs = port.peer?.node.missing;
    if (port.lost) return badge('missing', port.node.missing || (peerIs ? `peer ${peerIs}` : 'missing'));
    return finding && make('a', {href: addressOf('finding', finding.id)}, badge(portHealth(port), finding.check));
}

/** @param {Port} port */
function errorsCell(port) {
    if (!port.errors) return portHealth(port) !== 'unused' && !port.lost && make('span', {class: 'quiet'}, 'not read');

    const words = port.errors.filter(([, total]) => total !== 0)
                      .map(
                          ([name, total, recent, saturated]) =>
                              `${name} ${(total ?? recent).toLocaleString('en')}${saturated ? ' (saturated)' : ''}`);
    return words.length ? words.map(each => make('div', {}, each)) : '0';
}

/**
 * @param {string} title
 * @param {(port: Port) => number | null} value
 * @param {(value: number) => string} text
 * @returns {Column}
 */
function figureColumn(title, value, text) {
    const cell = (/** @type {Port} */ port) => {
        const figure = value(port);
        return figure === null ? '' : text(figure);
    };
    return {title, value, cell, isFigure: true};
}

const healthRanks = new Map([['critical', 0], ['missing', 1], ['warning', 2]]);

/** @type {Record<string, Column>} */
const portColumns = {
    node: {title: 'Node', value: port => port.node.short, cell: port => nodeLink(port.node)},
    port: {
        title: 'Port',
        value: port => port.number,
        cell: port => make('a', {href: cableAddress(port)}, portText(port))
    },
    finding: {title: 'Finding', value: port => healthRanks.get(portHealth(port)) ?? null, cell: verdictCell},
    peer: {
        title: 'Cabled to',
        value: port => port.peer && `${port.peer.node.short} ${port.peer.number}`,
        cell: port => port.peer && [nodeLink(port.peer.node), ` port ${portText(port.peer)}`],
    },
    state: {title: 'State', value: port => port.state || null},
    rate: {title: 'Rate', value: port => port.gbps || null, cell: port => port.rate},
    lid: figureColumn('LID', port => port.lid, String),
    sent: figureColumn('Sent', port => port.sent, bits => withPrefix(bits, 'b/s')),
    received: figureColumn('Received', port => port.received, bits => withPrefix(bits, 'b/s')),
    load: figureColumn('Load', loadOf, percent),
    wait: figureColumn('Waiting', port => port.wait, waitText),
    recent: figureColumn('New errors', newErrorsOf, count => count.toLocaleString('en')),
    errors: {title: 'All errors', value: allErrorsOf, cell: errorsCell, isFigure: true},
    light: figureColumn('Light', port => port.light, dbm => `${dbm.toFixed(1)} dBm`),
};

/**
 * @param {Port[]} ports
 * @param {Column} column
 * @param {number} sign
 */
function sortedPorts(ports, column, sign) {
    const known = ports.map(port => ({port, value: column.value(port)}));
    known.sort(({value: one}, {value: other}) => {
        if (one === null || other === null) return Number(one === null) - Number(other === null);
        return sign * (typeof one === 'string' ? byName(one, String(other)) : one - Number(other));
    });
    return known.map(each => each.port);
}

/**
 * @param {Port} port
 * @param {string[]} names
 */
function portRow(port, names) {
    const cells = names.map(name => {
        const {cell, value, isFigure} = portColumns[name];
        return make('td', {class: isFigure && 'figure'}, (cell ?? value)(port));
    });
    return make('tr', {'data-key': port.id, class: portHealth(port)}, cells);
}

/**
 * Only the rows that are asked for are in the document. A column of which nothing is known is left out.
 * @param {string} id Tells its settings from those of other tables in the address.
 * @param {Port[]} ports
 * @param {string} columnNames
 * @param {{order?: string, rows?: number}} usual An order is a column's name, with a minus for the largest first.
 */
function portTable(id, ports, columnNames, usual = {}) {
    const {settings} = currentRoute();
    const names = columnNames.split(' ').filter(
        name => name === 'errors' || ports.some(port => portColumns[name].value(port) !== null));
    const order = settings.get(id) ?? usual.order ?? '';
    const [isFalling, by] = [order.startsWith('-'), order.replace('-', '')];
    const sorted = names.includes(by) ? sortedPorts(ports, portColumns[by], isFalling ? -1 : 1) : ports;
    const rows = Number(settings.get(`${id}-rows`)) || usual.rows || 160;

    const headings = names.map(name => {
        const {title, isFigure} = portColumns[name];
        const willFall = name === by ? !isFalling : isFigure;
        const sort = name === by && (isFalling ? 'descending' : 'ascending');
        return make(
            'th', {class: isFigure && 'figure', 'aria-sort': sort},
            settingLink({[id]: (willFall ? '-' : '') + name}, title));
    });

    return make(
        'div', {'data-key': id, id},
        make(
            'div', {class: 'scrolls'},
            make(
                'table', {}, make('thead', {}, make('tr', {}, headings)),
                make('tbody', {}, sorted.slice(0, rows).map(port => portRow(port, names))))),
        sorted.length > rows &&
            make(
                'p', {class: 'quiet'}, `${rows} of ${sorted.length.toLocaleString('en')} are shown. `,
                settingLink({[`${id}-rows`]: rows + 200}, 'Show more')));
}

/** @param {[string, Content][]} details Those without a value are left out. */
function detailList(details) {
    const known = details.filter(([, value]) => value);
    return make('dl', {}, known.map(([title, value]) => [make('dt', {}, title), make('dd', {}, value)]));
}

/**
 * @param {string} title
 * @param {...Content} content
 */
function section(title, ...content) {
    return make('section', {'data-key': title}, make('h2', {}, title), ...content);
}

/** @param {Content} text */
function remark(text) {
    return make('p', {class: 'quiet'}, text);
}
