// The overview, the rankings, the timeline, all ports, and what was checked.

/** @param {Model} model */
function overview(model) {
    const {gaps, remarks, is_whole} = model.update;
    const own = model.ports.filter(port => port.device);
    const gapCard = (/** @type {string} */ gap) =>
        make('article', {class: 'finding warning', 'data-key': gap}, make('b', {}, 'Could not be read: '), gap);

    return [
        section(
            'Findings', gaps.slice(0, 20).map(gapCard),
            gaps.length > 20 && remark(`${gaps.length - 20} more could not be read.`),
            !model.findings.some(counts) && remark('No check has found a fault in what it judged.'),
            findingList(model, model.findings), remarks.map(text => make('p', {}, text))),
        is_whole && mapView(model),
        !is_whole && own.length > 0 &&
            section(
                'This host', portTable('ports', own, `node port ${usualColumns}`),
                make('div', {class: 'cards'}, own.slice(0, 32).map(portDetails))),
    ];
}

/** @param {Model} model */
function rankingsView(model) {
    const linked = linkedAmong(model.ports).filter(port => !port.lost);

    /**
     * @param {string} title
     * @param {string} order
     * @param {string} columns
     * @param {(value: number, port: Port) => boolean} isListed
     * @param {string} ifNone
     */
    const ranking = (title, order, columns, isListed, ifNone) => {
        const name = order.replace('-', '');
        const known = linked.filter(port => portColumns[name].value(port) !== null);
        const listed = known.filter(port => isListed(Number(portColumns[name].value(port)), port));
        return section(
            title,
            listed.length > 0 &&
                portTable(name, listed, `${name} node port peer finding ${columns}`, {order, rows: 10}),
            known.length > 0 && !listed.length && make('p', {}, ifNone),
            known.length < linked.length &&
                remark(`This is known for ${known.length.toLocaleString('en')} of ${counted(linked.length, 'port')}.`));
    };

    // Both ends of a cable have the same load, so the one that sends more stands for it.
    const sendsMore = (/** @type {Port} */ {id, sent, peer}) =>
        !peer || peer.sent === null || (sent === peer.sent ? id < peer.id : (sent ?? 0) > peer.sent);
    return [
        ranking(
            'Busiest links', '-load', 'rate sent received', (load, port) => load > 0 && sendsMore(port),
            'None of those that were read carries traffic.'),
        ranking(
            'Most congested', '-wait', 'sent load', wait => wait > 0, 'None of those that were read has had to wait.'),
        ranking(
            'Most new errors', '-recent', 'errors', count => count > 0,
            'None of those that were read has a new error.'),
        ranking(
            'Most errors since the counters were cleared', '-errors', 'recent', count => count > 0,
            'None of those that were read has an error.'),
        linked.some(port => port.light !== null) && ranking('Weakest light', 'light', 'recent', () => true, ''),
    ];
}

/** @param {Model} model */
function timelineView(model) {
    const ifNone = model.update.live ?
        'No change has been seen.' :
        'This report knows of no change. It can know them only from a history or an earlier bundle.';
    return section('What has changed', model.changes.length ? changeList(model, model.changes) : remark(ifNone));
}

/** @param {Model} model */
function portsView(model) {
    const table = portTable('ports', model.ports, `node port lid ${usualColumns}`, {order: 'finding', rows: 100});
    table.classList.add('only-trouble-on-paper');
    return section(
        'All ports', table, make('p', {class: 'quiet on-paper'}, 'Only the ports with something wrong are printed.'));
}

/** @param {Model} model */
function checksView(model) {
    const list = (/** @type {string} */ title, /** @type {(check: Coverage) => boolean} */ isOne) => {
        const checks = model.checks.filter(isOne);
        return checks.length > 0 && section(title, detailList(checks.map(each => [each.name, each.text])));
    };

    return [
        list('Not judged in full', check => check.is_partial),
        list('Judged', check => !check.is_partial && check.judged > 0),
        list('Not asked for, or not applicable', check => !check.is_partial && !check.judged),
    ];
}
