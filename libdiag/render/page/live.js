// Asks the collector for news, and knows how old the last news is.

/** @type {{is_served: boolean, base: Base | null, update: Update | null}} */
const embedded = JSON.parse(byId('data').textContent ?? '');

const feed = {
    base: embedded.base,
    model: embedded.base && embedded.update && modelOf(embedded.base, embedded.update),
    isUnreachable: false,
    isAsking: false,
    clockOffset: 0,  // of the collector's clock, which the samples' times are from
    /** @type {Map<string, {course: Course | string, sample: string, isAsking: boolean}>} */
    histories: new Map(),
};

// A copy that was saved from the collector is a report like any other.
function isLive() {
    return embedded.is_served && location.protocol !== 'file:';
}

/** @param {string} path */
async function fetchJson(path, seconds = 30) {
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(), 1000 * seconds);
    try {
        const answer = await fetch(`page/${path}`, {signal: limit.signal});
        if (!answer.ok) throw new Error(answer.statusText);
        return await answer.json();
    } finally {
        clearTimeout(timer);
    }
}

async function fetchNews() {
    /** @type {{now: string, time?: string}} */
    const pulse = await fetchJson('pulse.json', 4);
    feed.clockOffset = Date.parse(pulse.now) - Date.now();
    if (!pulse.time || pulse.time === feed.model?.update.time) return false;

    /** @type {Update} */
    const update = await fetchJson('update.json');
    /** @type {Base} */
    const base = feed.base?.version === update.base ? feed.base : await fetchJson('base.json');
    feed.base = base;
    if (base.version !== update.base) return false;  // a sample came in between

    feed.model = modelOf(base, update);
    if (!update.live?.has_history) extendTrail(feed.model);
    return true;
}

async function poll() {
    if (feed.isAsking) return;

    feed.isAsking = true;
    const hasNews = await fetchNews().catch(() => null);
    feed.isAsking = false;
    feed.isUnreachable = hasNews === null;
    hasNews ? render() : renderState();
}

/** @param {Update} update */
function ageOf(update) {
    return Date.now() + feed.clockOffset - Date.parse(update.time);
}

// Empty unless what is shown may no longer be true.
function whyStale() {
    if (!isLive()) return '';
    if (feed.isUnreachable) return 'The collector does not answer.';

    const update = feed.model?.update;
    const isLate = update?.live && ageOf(update) > 2 * (update.live.interval_ms + update.live.sample_ms) + 3000;
    return isLate ? 'The collector has taken no new sample.' : '';
}

/**
 * What is known so far, or why nothing is. It asks again after each sample, and shows the view anew with the answer.
 * @param {string[]} ids
 */
function historyOf(ids) {
    const query = ids.slice(0, 160).join(',');
    const entry = feed.histories.get(query) ?? {course: 'Reading the history\u2026', sample: '', isAsking: false};
    if (!feed.histories.has(query) && feed.histories.size > 50) feed.histories.clear();
    feed.histories.set(query, entry);

    const ask = async () => {
        for (let tries = 1; tries <= 12; ++tries) {
            /** @type {{course?: Course, error?: string, is_pending?: boolean}} */
            const answer = await fetchJson(`history.json?ports=${encodeURIComponent(query)}`);
            entry.course = answer.course ?? answer.error ?? entry.course;
            if (!answer.is_pending) return;
            await new Promise(resolve => setTimeout(resolve, 100 * tries));
        }
    };

    const sample = feed.model?.update.time ?? '';
    if (entry.sample !== sample && !entry.isAsking) {
        Object.assign(entry, {sample, isAsking: true});
        ask().catch(() => entry.course = 'The history cannot be fetched.').then(() => {
            entry.isAsking = false;
            render();
        });
    }
    return entry.course;
}
