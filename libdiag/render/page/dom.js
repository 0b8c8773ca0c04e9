// Makes elements, and brings the document up to date without disturbing whoever is reading it.
// Text from the fabric only ever becomes a text node, or the value of an attribute.

const svgTags = new Set(['svg', 'path', 'text']);

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean | null | undefined>} attributes Those that are false are left out.
 * @param {...Content} content
 */
function make(tag, attributes, ...content) {
    const element =
        svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
    for (const name in attributes) {
        const value = attributes[name];
        if (value || value === 0) element.setAttribute(name, String(value));
    }

    for (const piece of /** @type {Piece[]} */ (content.flat(3))) {
        if (piece instanceof Node) {
            element.append(piece);
        } else if (piece || piece === 0) {
            element.append(printable(String(piece)));
        }
    }
    return element;
}

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Node} node */
function keyOf(node) {
    return node.nodeName + (node instanceof Element ? node.getAttribute('data-key') ?? '' : '');
}

/** @param {Node} node */
function isInUse(node) {
    return node.contains(document.activeElement) || node.contains(getSelection()?.anchorNode ?? null);
}

/**
 * Only the part that differs is replaced, so a selection elsewhere in the text stays.
 * @param {Text} node
 * @param {string} text
 */
function patchText(node, text) {
    const old = node.data;
    if (old === text) return;

    const shorter = Math.min(old.length, text.length);
    let start = 0;
    while (start < shorter && old[start] === text[start]) ++start;
    let end = 0;
    while (end < shorter - start && old[old.length - 1 - end] === text[text.length - 1 - end]) ++end;
    node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchNode(shown, wanted) {
    if (shown instanceof Text) return patchText(shown, wanted.nodeValue ?? '');
    if (!(shown instanceof Element && wanted instanceof Element) || shown.hasAttribute('data-drawn-later')) return;
    if (shown.isEqualNode(wanted)) return;

    // Whether details are open is the reader's choice.
    for (const name of shown.getAttributeNames()) {
        if (name !== 'open' && !wanted.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const {name, value} of wanted.attributes) {
        if (name !== 'open' && shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    }
    patchChildren(shown, wanted);
}

/**
 * Gives `shown` the content of `wanted`, and keeps each child that has the same tag and key.
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchChildren(shown, wanted) {
    /** @type {Map<string, ChildNode[]>} */
    const spare = groupBy([...shown.childNodes].reverse(), keyOf);
    const children = [...wanted.childNodes].map(child => {
        const kept = spare.get(keyOf(child))?.pop();
        if (kept) patchNode(kept, child);
        return kept ?? child;
    });
    for (const child of [...spare.values()].flat()) child.remove();

    let next = shown.firstChild;
    for (const child of children) {
        // A node that is moved loses the focus and the selection, so the others move around it.
        while (next && next !== child && child.parentNode === shown && isInUse(child)) {
            const passed = next;
            next = next.nextSibling;
            shown.append(passed);
        }

        if (next === child) {
            next = next.nextSibling;
        } else {
            shown.insertBefore(child, next);
        }
    }
}

/**
 * @param {string} id
 * @param {...Content} content
 */
function show(id, ...content) {
    patchChildren(byId(id), make('div', {}, ...content));
}

/**
 * @template T, K
 * @param {Iterable<T>} items
 * @param {(item: T) => K} groupOf
 */
function groupBy(items, groupOf) {
    /** @type {Map<K, T[]>} */
    const groups = new Map();
    for (const item of items) {
        const key = groupOf(item);
        const group = groups.get(key);
        group ? group.push(item) : groups.set(key, [item]);
    }
    return groups;
}
