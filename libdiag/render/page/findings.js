// Findings and changes, wherever they are listed.

/**
 * @param {Model} model
 * @param {End[]} place
 */
function placeLine(model, place) {
    const ends = place.map((end, at) => {
        const {node, port} = locate(model, end);
        const isHost = !node && model.hosts.has(end.name ?? '');
        const href = port ? cableAddress(port) : node ? nodeAddress(node) : isHost && addressOf('host', end.name ?? '');
        return [at > 0 && ' \u2194 ', make(href ? 'a' : 'span', {href}, endText(end))];
    });

    const nodes = place.map(end => locate(model, end).node);
    const shown = nodes.find(node => node?.missing) ?? nodes[0];
    return make('li', {}, ends, place[0].figure && make('b', {}, `: ${place[0].figure}`), ' ', mapLink(model, shown));
}

/**
 * @param {Model} model
 * @param {Finding} finding
 */
function portsOfFinding(model, finding) {
    return placesOf(finding).flat().flatMap(end => locate(model, end).port ?? []);
}

/**
 * @param {Model} model
 * @param {Port[]} ports
 * @param {Finding[]} findings
 */
function changesAt(model, ports, findings) {
    const ids = new Set([...ports.flatMap(port => [port.id, port.peer?.id]), ...findings.map(each => each.id)]);
    return model.changes.filter(change => [change.finding ?? '', ...change.ports].some(id => ids.has(id)));
}

/**
 * @param {Model} model
 * @param {Finding} finding
 */
function pastOf(model, finding) {
    const {first_seen, held, acknowledged} = finding;
    const returns = model.changes.filter(each => each.finding === finding.id && each.kind === 'finding gone').length;
    return [
        first_seen &&
            `Reported since ${timeText(first_seen)}` +
                (finding.was_there_at_start ? ', when the collector started.' : '.'),
        returns > 0 && `It has gone and come back ${counted(returns, 'time')}.`,
        held && `Seen at ${timeText(held.last_seen)}, and raised until ${timeText(held.until)}.`,
        acknowledged && `Acknowledged until ${timeText(acknowledged.until)}: ${acknowledged.reason}`,
    ].filter(Boolean)
        .join(' ');
}

/**
 * @param {Model} model
 * @param {Finding} finding
 */
function findingCard(model, finding, mostPlaces = 3) {
    const places = placesOf(finding);
    const lines = (/** @type {End[][]} */ some) =>
        make('ul', {class: 'places'}, some.map(each => placeLine(model, each)));
    const address = addressOf('finding', finding.id);
    const rest = places.slice(mostPlaces);
    const health = counts(finding) && finding.severity !== 'note' ? finding.severity : 'unused';

    return make(
        'article', {class: `finding ${health}`, 'data-key': finding.id},
        make(
            'header', {}, badge(health, finding.acknowledged ? 'acknowledged' : finding.severity),
            make('b', {}, finding.check), make('a', {href: address, class: 'id'}, finding.id)),
        make('p', {}, finding.evidence), lines(places.slice(0, mostPlaces)),
        rest.length > 0 &&
            make(
                'details', {class: 'more-places'}, make('summary', {}, counted(rest.length, 'more place')),
                lines(rest.slice(0, 40)), rest.length > 40 && make('a', {href: address}, 'All of them')),
        make('p', {}, make('b', {}, 'Next: '), finding.next_step), remark(pastOf(model, finding)));
}

/**
 * @param {Model} model
 * @param {Finding[]} findings
 */
function findingList(model, findings) {
    const most = Number(currentRoute().settings.get('findings')) || 50;
    const cards = (/** @type {Finding[]} */ some) =>
        [...some.slice(0, most).map(each => findingCard(model, each)),
         some.length > most &&
             remark([`${some.length - most} more. `, settingLink({findings: most + 200}, 'Show more')]),
    ];

    const others = findings.filter(each => !counts(each));
    return make(
        'div', {'data-key': 'findings'}, cards(findings.filter(counts)),
        others.length > 0 &&
            make(
                'details', {id: 'notes'}, make('summary', {}, `Notes and acknowledged findings (${others.length})`),
                cards(others)));
}

/**
 * @param {Model} model
 * @param {Change[]} changes
 */
function changeList(model, changes) {
    const item = (/** @type {Change} */ change) => {
        const port = change.ports.map(id => model.portsById.get(id)).find(Boolean);
        const isStillThere = model.findings.some(each => each.id === change.finding);
        const href = isStillThere ? addressOf('finding', change.finding ?? '') : port && cableAddress(port);
        return make(
            'li', {'data-key': change.time + change.text}, make('time', {}, timeText(change.time)),
            make(href ? 'a' : 'span', {href}, change.text));
    };
    return make('ol', {class: 'changes'}, changes.map(item));
}

/**
 * @param {Model} model
 * @param {string[]} operands
 */
function findingView(model, [id]) {
    const finding = model.findings.find(each => each.id === id);
    if (!finding) {
        const past = model.changes.filter(each => each.finding === id);
        return section(id ?? 'Finding', remark('No finding has this ID now.'), changeList(model, past));
    }

    const ports = portsOfFinding(model, finding);
    const changes = changesAt(model, ports, [finding]);
    return [
        findingCard(model, finding, 2000),
        changes.length > 0 && section('What has changed there', changeList(model, changes)),
        ports.length > 0 && section('Over time', ports.slice(0, 2).map(port => plotsOf(model, [port]))),
    ];
}
