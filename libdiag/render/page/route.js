// Addresses. All that a view shows follows from the part after the #, so any view can be sent to a colleague.

function currentRoute() {
    const [path, query] = location.hash.replace(/^#\/?/, '').split('?');
    let words = ['unknown'];
    try {
        words = path.split('/').map(decodeURIComponent);
    } catch {
        // It was cut or mistyped, and so names no view.
    }
    return {path, view: words[0], operands: words.slice(1), settings: new URLSearchParams(query)};
}

/** @param {...(string | number)} words */
function addressOf(...words) {
    return '#/' + words.map(encodeURIComponent).join('/');
}

/**
 * A link to this view with other settings, such as its order.
 * @param {Record<string, string | number>} changes
 * @param {Content} content
 */
function settingLink(changes, content, isChosen = false) {
    const {path, settings} = currentRoute();
    for (const name in changes) settings.set(name, String(changes[name]));
    return make('a', {href: `#/${path}?${settings}`, 'aria-current': isChosen}, content);
}

/** @param {Part} node */
function nodeAddress(node) {
    return node.host ? addressOf('host', node.host) : addressOf(node.isSwitch ? 'switch' : 'adapter', node.key);
}

/** @param {Port} port */
function cableAddress(port) {
    const known = port.number ? port : port.peer ?? port;
    return addressOf('cable', known.node.key, known.number);
}

/** @param {Part} node */
function nodeLink(node) {
    return make('a', {href: nodeAddress(node), title: node.name}, node.short);
}

/** @param {Port} port */
function portLink(port) {
    return make('a', {href: cableAddress(port)}, `${port.node.short} port ${portText(port)}`);
}

/**
 * A host's place on the map is its leaf.
 * @param {Model} model
 * @param {Part | undefined} node
 */
function mapLink(model, node) {
    const shown = node?.isSwitch ? node : node?.ports.find(port => port.peer?.node.isSwitch)?.peer?.node;
    return model.update.is_whole && shown && make('a', {href: `#/map?at=${shown.key}`, class: 'way'}, 'on the map');
}
