// Figures, times and names as text.

const byName = new Intl.Collator('en', {numeric: true}).compare;

/**
 * A name must not hide, or turn the text around it backwards.
 * @param {string} text
 */
function printable(text) {
    return text.replace(/[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, '\ufffd');
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun, ending = 's') {
    return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : ending}`;
}

/**
 * @param {number | null} value
 * @param {string} unit
 */
function withPrefix(value, unit, digits = 3) {
    if (value === null) return '';

    const rounded = Number(value.toPrecision(digits));
    const power = Math.max(0, Math.min(4, Math.floor(Math.log10(rounded) / 3)));
    return `${Number((rounded / 1000 ** power).toPrecision(digits))} ${['', 'k', 'M', 'G', 'T'][power]}${unit}`;
}

/** @param {number | null} ticks */
function waitText(ticks) {
    return withPrefix(ticks, 'ticks/s', 2);
}

/** @param {number | null} share */
function percent(share) {
    return share === null ? '' : `${Math.round(100 * share)}%`;
}

/** @param {number} ms */
function spanText(ms) {
    const seconds = Math.max(0, Math.round(ms / 1000));
    if (seconds < 120) return `${seconds} s`;
    if (seconds < 7200) return counted(Math.round(seconds / 60), 'minute');
    if (seconds < 2 * 86400) return counted(Math.round(seconds / 3600), 'hour');
    return seconds < 730 * 86400 ? counted(Math.round(seconds / 86400), 'day') :
                                   counted(Math.floor(seconds / 86400 / 365.25), 'year');
}

/**
 * In the reader's zone, as the tools print it.
 * @param {string | number} time
 */
function timeText(time) {
    const moment = new Date(time);
    return new Date(+moment - 60000 * moment.getTimezoneOffset()).toISOString().slice(0, 19).replace('T', ' ');
}

/** @param {string} time */
function zoneText(time) {
    return new Date(time).toLocaleTimeString('en', {timeZoneName: 'short'}).split(/\s/).pop();
}

/**
 * "leaf07" for "MF0;leaf07:MQM9700/U1", and "core1 L05" for a director's board.
 * @param {string} name
 */
function shortName(name) {
    const parts = /^MF0;([^:]+):[^/]*(?:\/(.*))?$/.exec(name);
    return parts ? `${parts[1]} ${(parts[2] ?? '').replace(/\/?U1$/, '')}`.trim() : name;
}

/**
 * What all the names start with, up to a separator.
 * @param {string[]} names
 */
function commonStart(names) {
    let start = names.length > 1 ? names[0] : '';
    for (const name of names) {
        while (!name.slice(0, -1).startsWith(start)) start = start.slice(0, -1);
    }
    return /^.*[-_. ]/.exec(start)?.[0] ?? '';
}

/** @param {End} end */
function endText(end) {
    return [
        `"${end.name ?? ''}"`,
        end.guid,
        end.port !== undefined && `port ${end.port}`,
        end.label && `(label ${end.label})`,
        end.serial && `serial ${end.serial}`,
    ].filter(Boolean)
        .join(' ');
}

/** @param {Port} port */
function portText(port) {
    return `${port.number || '?'}${port.label ? ` (${port.label})` : ''}`;
}
