// The map. Its tiles flow like text, so it fits any width, and the cables are drawn over them afterwards.

const zooms = [30, 55, 80, 100, 130];
const loadSteps = ['under 5%', '5% or more', '25% or more', '50% or more', '80% or more'];

/** @typedef {{byLoad: boolean, at: string | null}} MapSettings */

/** @param {number | null} load */
function loadClass(load) {
    return load === null ? 'unread' : `load${[0.05, 0.25, 0.5, 0.8].filter(step => load >= step).length}`;
}

/**
 * A square for each, in few elements: a large fabric has tens of thousands.
 * @param {Port[]} ports
 * @param {MapSettings} settings
 */
function hostSquares(ports, {byLoad}) {
    const classOf = (/** @type {Port} */ port) => {
        if (port.lost) return 'missing';
        return byLoad ? loadClass(loadOf(port)) : healthOf([...port.findings, ...port.node.findings], [port]);
    };

    const paths = [...groupBy(ports.entries(), ([, port]) => classOf(port))].map(([name, some]) => {
        const shape = name === 'warning' ? 'm4 0l4 8h-8z' : name === 'critical' ? 'l8 8m0-8l-8 8' : 'h8v8h-8z';
        return make(
            'path', {class: name, d: some.map(([at]) => `M${at % 8 * 10 + 1} ${(at >> 3) * 10 + 1}${shape}`).join('')});
    });
    const [columns, rows] = [Math.min(8, ports.length), Math.ceil(ports.length / 8)];
    return make(
        'svg', {viewBox: `0 0 ${10 * columns} ${10 * rows}`, width: `${0.75 * columns}em`, height: `${0.75 * rows}em`},
        paths);
}

/**
 * @param {Part} node
 * @param {string} name
 * @param {string | undefined} rail
 * @param {MapSettings} settings
 */
function tile(node, name, rail, settings) {
    const health = nodeHealth(node);
    const hosts = hostPortsOf(node);
    const loads = settings.byLoad ? node.ports.flatMap(port => loadOf(port) ?? []) : [];
    const load = loads.length ? Math.max(...loads) : null;
    const colour = settings.byLoad && !node.missing ? loadClass(load) : health;

    // A missing neighbour has a tile of its own.
    const badCables = node.ports.filter(
        port => port.findings.some(blames) || (port.lost && !node.missing && !port.peer?.node.missing));
    const sickHosts = hosts.filter(port => port.node.missing || port.node.findings.some(blames));
    const isTroubled = healthRanks.has(health) || badCables.length + sickHosts.length > 0;
    const title = [
        `${node.name}: ${node.missing || healthWords[health][1]}`,
        badCables.length && `trouble at ${counted(badCables.length, 'port')}`,
        sickHosts.length && `${counted(sickHosts.length, 'host port')} missing or with a finding`,
    ].filter(Boolean).join(', ');

    return make(
        'a', {
            href: nodeAddress(node),
            class: `tile${isTroubled ? ' troubled' : ''}`,
            'data-key': node.key,
            title,
            'aria-label': title,
            'aria-current': settings.at === node.key
        },
        make(
            'span', {class: `switch ${colour}`},
            make('span', {}, `${healthWords[health][0]} ${name} ${percent(load)}`.trim())),
        badCables.length > 0 && make('small', {class: 'bad-cables'}, `! ${counted(badCables.length, 'port')}`),
        rail && make('small', {}, rail), hosts.length > 0 && hostSquares(hosts, settings));
}

/**
 * What the names have in common is said once.
 * @param {string} title
 * @param {Rack} rack
 * @param {MapSettings} settings
 */
function tileRow(title, {switches, rails}, settings) {
    if (!switches.length) return null;

    const start = commonStart(switches.map(node => node.short));
    const tiles = switches.map(node => tile(node, node.short.slice(start.length), rails.get(node), settings));
    const isTroubled = tiles.some(each => each.classList.contains('troubled'));
    return make(
        'div', {class: `row${rails.size ? ' rack' : ''}${isTroubled ? ' troubled' : ''}`},
        make('h4', {}, title, start && make('span', {}, ` ${start}\u2026`)), make('div', {class: 'tiles'}, tiles));
}

/**
 * @param {string} title
 * @param {(Element | null)[]} rows
 */
function groupBox(title, rows) {
    const isTroubled = rows.some(row => row?.classList.contains('troubled'));
    return make('div', {class: `group${isTroubled ? ' troubled' : ''}`, role: 'group', 'aria-label': title}, rows);
}

/** @param {boolean} byLoad */
function legend(byLoad) {
    const entry = (/** @type {string} */ look, /** @type {string} */ text) =>
        make('span', {class: `switch ${look}`}, text);
    const healths = /** @type {Health[]} */ (['sound', 'warning', 'critical']);
    const colours = byLoad ? loadSteps.map((text, step) => entry(`load${step}`, text)) :
                             healths.map(each => entry(each, healthWords[each].join(' ')));

    return make(
        'div', {class: 'legend'}, colours, entry('missing', '? missing or not seen'),
        entry('unread', 'counters not read'),
        make(
            'span', {class: 'quiet'}, byLoad && 'A switch has the load of its busiest port. ',
            'Each box is a pod, and the squares under a leaf are its hosts. ',
            'Thick lines are cables with a finding, and dashed ones are missing. ! counts such ports.'));
}

/** @param {number} switches */
function usualZoom(switches) {
    if (switches > 800) return 30;
    return switches > 100 ? 80 : 100;
}

/** @param {Model} model */
function mapView(model) {
    const {core, pods} = groupsOf(model);
    if (!model.update.is_whole || !pods.length) return section('Map', remark('No fabric with switches was read.'));

    const switches = [...model.nodes.values()].filter(node => node.isSwitch).length;
    const chosen = currentRoute().settings;
    const settings = {byLoad: chosen.get('colour') === 'load', at: chosen.get('at')};
    const zoom = zooms.find(each => String(each) === chosen.get('zoom')) ?? usualZoom(switches);
    const zoomLink = (/** @type {number} */ step, /** @type {string} */ text) =>
        settingLink({zoom: zooms[zooms.indexOf(zoom) + step] ?? zoom}, text);

    const row = (/** @type {string} */ title, /** @type {Part[]} */ nodes) =>
        tileRow(title, {switches: nodes, rails: new Map()}, settings);
    const boxes = pods.map(({spines, racks}) => {
        const leaves = racks.map(rack => tileRow(rack.rails.size ? 'Leaves by rail' : 'Leaves', rack, settings));
        const plane = (spines[0] ?? racks[0].switches[0]).details.find(([title]) => title === 'Plane')?.[1];
        return groupBox('Pod', [row(plane ? `Spines of plane ${plane}` : 'Spines', spines), ...leaves]);
    });

    return section(
        'Map',
        make(
            'div', {class: 'controls'}, 'Colour by', settingLink({colour: 'health'}, 'health', !settings.byLoad),
            settingLink({colour: 'load'}, 'load', settings.byLoad),
            make('span', {}, `Zoom ${zoom}% `, zoomLink(-1, 'out'), zoomLink(1, 'in'))),
        legend(settings.byLoad),
        make(
            'div', {id: 'map', class: `zoom${zoom}${switches > 100 ? ' large' : ''}`},
            make('svg', {id: 'cables', 'data-drawn-later': true}),
            core.length > 0 &&
                groupBox(
                    'Core', core.map(nodes => row(core.length > 1 ? `Core, tier ${nodes[0].tier}` : 'Core', nodes))),
            make('div', {class: 'pods'}, boxes)),
        make(
            'p', {class: 'quiet on-paper'},
            switches > 100 && 'Of a large fabric, only the switches with something wrong are printed.'));
}

/**
 * Between switches: the bad ones, those of one switch, and on a small map all.
 * @param {Model} model
 * @param {string | null} [pointedAt]
 */
function drawCables(model, pointedAt) {
    const map = document.getElementById('map');
    if (!map) return;

    const chosen = pointedAt ?? currentRoute().settings.get('at');
    const cables =
        model.ports.filter(({node, peer}) => node.isSwitch && peer?.node.isSwitch && node.key < peer.node.key);
    const classOf = (/** @type {Port} */ port) => {
        const health = portHealth(port);
        if (healthRanks.has(health)) return health;
        if (port.node.key === chosen || port.peer?.node.key === chosen) return 'chosen';
        return cables.length <= 200 ? 'plain' : '';
    };

    const tiles = new Map([...map.querySelectorAll('.tile')].map(each => [each.getAttribute('data-key'), each]));
    const origin = map.getBoundingClientRect();
    const middleOf = (/** @type {Part | undefined} */ node) => {
        const box = tiles.get(node?.key ?? '')?.firstElementChild?.getBoundingClientRect() ?? origin;
        return `${Math.round(box.x + box.width / 2 - origin.x)} ${Math.round(box.y + box.height / 2 - origin.y)}`;
    };

    /** @type {Map<string, Port[]>} */
    const groups = groupBy(cables, classOf);
    show('cables', ['plain', 'chosen', 'missing', 'warning', 'critical'].map(name => {
        const lines =
            (groups.get(name) ?? []).slice(0, 400).map(port => `M${middleOf(port.node)}L${middleOf(port.peer?.node)}`);
        return make('path', {class: name, d: lines.join('')});
    }));
}
