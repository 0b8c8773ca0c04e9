// Plots over time: from the collector's history, from the report's own data, or from what this page has seen.

/** @type {Map<string, number>} */
const trailSlots = new Map();
/** @type {{time: number, figures: Float32Array}[]} */
const trail = [];

/**
 * For a collector that keeps no history.
 * @param {Model} model
 */
function extendTrail(model) {
    for (const port of model.ports) trailSlots.set(port.id, trailSlots.get(port.id) ?? trailSlots.size);

    const figures = new Float32Array(3 * trailSlots.size).fill(NaN);
    for (const {id, sent, received, wait} of model.ports)
        figures.set([sent ?? NaN, received ?? NaN, wait ?? NaN], 3 * (trailSlots.get(id) ?? 0));
    trail.push({time: Date.parse(model.update.time), figures});

    const mostBytes = 30e6;
    while (trail.length > Math.min(240, Math.max(2, mostBytes / figures.byteLength))) trail.shift();
}

/**
 * @param {Port[]} ports
 * @returns {Course}
 */
function trailOf(ports) {
    const sums = (/** @type {number} */ offset) => trail.slice(1).map(({figures}) => {
        const known = ports.map(port => figures[3 * (trailSlots.get(port.id) ?? 0) + offset]).filter(Number.isFinite);
        return known.length ? known.reduce((sum, each) => sum + each) : null;
    });
    return {times: trail.map(each => each.time), sent: sums(0), received: sums(1), wait: sums(2)};
}

/**
 * @param {string} title
 * @param {number[]} times
 * @param {[name: string, figures: Figures | undefined][]} series
 * @param {(value: number) => string} text
 */
function plot(title, times, series, text, startsAtZero = true) {
    const known = series.flatMap(([, figures]) => (figures ?? []).flatMap(each => each ?? []));
    if (!known.length) return null;

    const low = startsAtZero ? 0 : Math.floor(Math.min(...known)) - 1;
    const high = startsAtZero ? Math.max(...known) : Math.ceil(Math.max(...known)) + 1;
    const [from, to] = [times[0], times[times.length - 1]];
    const x = (/** @type {number} */ time) => (2 + 356 * (time - from) / (to - from || 1)).toFixed(1);
    const y = (/** @type {number} */ value) => (98 - 80 * (value - low) / (high - low || 1)).toFixed(1);

    const lines = series.map(([, figures], number) => {
        const steps = (figures ?? []).map((value, at, all) => {
            if (value === null) return '';
            return (typeof all[at - 1] === 'number' ? 'V' : `M${x(times[at])} `) + `${y(value)}H${x(times[at + 1])}`;
        });
        return make('path', {d: steps.join(''), class: `series${number}`});
    });
    const keys = series.map(([name], number) => name && make('span', {class: `key series${number}`}, name));

    return make(
        'figure', {class: 'plot', 'data-key': title}, make('figcaption', {}, title, keys),
        make(
            'svg', {viewBox: '0 0 360 116', role: 'img', 'aria-label': `${title}, up to ${text(Math.max(...known))}`},
            make('path', {d: 'M2 18H358M2 98H358', class: 'grid'}), lines,
            make('text', {x: 2, y: 12}, startsAtZero ? text(high) : `${text(low)} to ${text(high)}`),
            make('text', {x: 2, y: 112}, timeText(from).slice(5)),
            make('text', {x: 358, y: 112, 'text-anchor': 'end'}, timeText(to).slice(5))));
}

/** @param {Course} course */
function coursePlots({times, sent, received, wait, errors, light}) {
    const plots = [
        plot('Traffic', times, [['sent', sent], ['received', received]], bits => withPrefix(bits, 'b/s')),
        plot('Waiting to send', times, [['', wait]], waitText),
        plot('New errors', times, [['', errors]], count => count.toLocaleString('en')),
        plot('Light received, weakest lane', times, [['', light]], dbm => `${dbm.toFixed(1)} dBm`, false),
    ].filter(Boolean);
    return plots.length ? make('div', {class: 'plots'}, plots) : remark('There are no two samples yet.');
}

/**
 * Several ports are summed.
 * @param {Model} model
 * @param {Port[]} ports
 * @returns {Element}
 */
function plotsOf(model, ports) {
    const titled = (/** @type {Port[]} */ some, /** @type {Content} */ content, ending = '') => make(
        'div', {'data-key': some[0]?.id},
        make('h3', {}, some.length === 1 ? portLink(some[0]) : 'The sum of the ports that were read', ending), content);

    if (!isLive()) {
        const saved = ports.filter(port => port.id in model.update.courses);
        if (!saved.length)
            return remark('This report has plots only for the ports of its findings, and only with a history.');
        return make(
            'div', {}, saved.slice(0, 8).map(port => titled([port], coursePlots(model.update.courses[port.id]))));
    }

    if (!model.update.live?.has_history)
        return titled(ports, coursePlots(trailOf(ports)), ', since this page was opened');
    const course = historyOf(ports.map(port => port.id));
    return titled(ports, typeof course === 'string' ? remark(course) : coursePlots(course));
}
