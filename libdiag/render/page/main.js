// The frame around the views, and what keeps it going.

/** @type {Map<string, (model: Model, operands: string[]) => Content>} */
const views = new Map(Object.entries({
    '': overview, map: mapView, rankings: rankingsView, timeline: timelineView, ports: portsView, checks: checksView,
        search: searchView, finding: findingView, host: hostView, adapter: adapterView, switch: switchView,
        cable: cableView,
}));

const searchBox = /** @type {HTMLInputElement} */ (byId('search'));

/** @param {Update} update */
function ageLine(update) {
    const moment = `${timeText(update.time)} ${zoneText(update.time)}`;
    if (!update.is_dated)
        return `${update.source}. It does not say when it was made, and was last changed at ${moment}.`;

    const pace = isLive() && update.live ? ` A sample is taken every ${spanText(update.live.interval_ms)}.` : '';
    return `${update.source}, at ${moment}: ${spanText(ageOf(update))} ago.${pace}`;
}

// The verdict and its age, which every view has above it.
function renderState() {
    const update = feed.model?.update;
    const stale = whyStale();
    const summary = update?.summary ?? 'The first sample is being taken';
    const verdict = stale && update ? `Stale. Last known: ${summary}` : summary[0].toUpperCase() + summary.slice(1);

    document.title = `ibdoctor: ${verdict}`;
    byId('state').className = stale ? 'stale' : update?.status ?? 'unknown';
    show('summary', stale && !update ? 'Nothing is known' : verdict);
    show('stale', stale && `${stale} This page keeps trying.`);
    show('when', update && ageLine(update));
}

/** @param {Model} model */
function coverageLine(model) {
    const [first, ...others] = model.update.partly_judged;
    const judged = model.checks.filter(check => check.judged).length;
    return [
        first ? `Not judged in full. ${first}${others.length ? `, and ${others.length} more` : ''}. ` : '',
        make('a', {href: '#/checks'}, `${judged} of ${model.checks.length} checks judged something.`),
    ];
}

/** @param {Model} model */
function navigation(model) {
    const {view} = currentRoute();
    const tabs = [
        ['', 'Overview'], ['map', 'Map'], ['rankings', 'Rankings'], ['timeline', 'Timeline'], ['ports', 'Ports'],
        ['checks', 'Checks']
    ];
    return [
        ...tabs.filter(([name]) => name !== 'map' || model.update.is_whole)
            .map(([name, title]) => make('a', {href: addressOf(name), 'aria-current': name === view}, title)),
        isLive() &&
            make('a', {href: './', download: 'fabric.html', title: 'This sample as one file, for a ticket'}, 'Save'),
    ];
}

function render() {
    renderState();
    const {model} = feed;
    if (!model) return;

    const {path, view, operands} = currentRoute();
    show('coverage', coverageLine(model));
    show('tabs', navigation(model));
    show('view', make('div', {'data-key': path}, views.get(view)?.(model, operands) ?? notFound('view')));
    drawCables(model);
}

let shownPath = currentRoute().path;

function followAddress() {
    const {path, settings} = currentRoute();
    const isAnotherView = path !== shownPath;
    shownPath = path;
    searchBox.value = settings.get('q') ?? '';
    render();

    if (isAnotherView) {
        scrollTo(0, 0);
        if (document.activeElement === document.body) byId('view').focus({preventScroll: true});
    }
    document.querySelector('.tile[aria-current]')?.scrollIntoView({block: 'center'});
}

// Back leaves the search, and not its last letter.
function followSearchBox() {
    const address = `#/search?${new URLSearchParams({q: searchBox.value})}`;
    shownPath === 'search' ? history.replaceState(null, '', address) : history.pushState(null, '', address);
    shownPath = 'search';
    render();
}

/** @param {Event} event */
function showCablesAtPointer({target}) {
    if (feed.model && target instanceof Element && target.closest('#map'))
        drawCables(feed.model, target.closest('.tile')?.getAttribute('data-key'));
}

addEventListener('hashchange', followAddress);
addEventListener('resize', () => feed.model && drawCables(feed.model));
addEventListener('pointerover', showCablesAtPointer);
addEventListener('focusin', showCablesAtPointer);
addEventListener(
    'beforeprint', () => document.querySelectorAll('.more-places').forEach(each => each.setAttribute('open', '')));
searchBox.addEventListener('input', followSearchBox);
searchBox.addEventListener('keydown', ({key}) => {
    if (key === 'Enter') /** @type {HTMLElement | null} */
        (document.querySelector('#view :is(li, td:nth-child(2), header) a'))?.click();
});

if (isLive()) {
    if (feed.model) extendTrail(feed.model);
    document.addEventListener('visibilitychange', poll);
    setInterval(poll, 1000);
    poll();
}
setInterval(renderState, 1000);
followAddress();
