// What the program sends, and what the page makes of it. page_data.hpp describes the rows.

/**
 * @typedef {"note" | "warning" | "critical"} Severity
 * @typedef {{name?: string, guid?: string, node_guid?: string, port?: number, label?: string, serial?: string,
 *     device?: string, figure?: string}} End
 * @typedef {{id: string, check: string, severity: Severity, place: End[], other_places?: End[][], evidence: string,
 *     next_step: string, acknowledged?: {until: string, reason: string}, held?: {last_seen: string, until: string},
 *     first_seen?: string, was_there_at_start?: boolean}} Finding
 * @typedef {{time: string, kind: string, text: string, ports: string[], finding?: string}} Change
 * @typedef {{name: string, text: string, is_partial: boolean, judged: number}} Coverage
 * @typedef {[title: string, text: string]} Detail
 * @typedef {[name: string, total: number | null, recent: number, saturated: boolean]} ErrorCount
 * @typedef {{light?: number, device?: string, details?: Detail[], lost?: boolean}} PortExtras
 */

/**
 * @typedef {["n", string, string, "switch" | "adapter", number, string, string, string, Detail[]]} NodeRow
 * @typedef {["p", number, string, string, number, number | null, string | null, string | null, number | null,
 *     ErrorCount[] | null, PortExtras | null]} PortRow
 * @typedef {NodeRow | PortRow | ["f", Finding] | ["c", Change] | ["k", Coverage] | ["l", string, string[]]} Row
 * @typedef {{version: string, rows: Row[]}} Base
 */

/**
 * Figures over time, each between two of `times`. Null is not known.
 * @typedef {(number | null)[]} Figures
 * @typedef {{times: number[], sent: Figures, received: Figures, wait: Figures, errors?: Figures, light?: Figures}}
 * Course
 */

/**
 * @typedef {object} Update
 * @property {string} base
 * @property {(Row | {from: number, to: number})[]} rows
 * @property {string} rates
 * @property {string} summary
 * @property {"ok" | "warning" | "critical" | "unknown"} status
 * @property {string} source
 * @property {string} time
 * @property {boolean} is_dated
 * @property {boolean} is_whole
 * @property {boolean} is_read_twice
 * @property {string[]} gaps
 * @property {string[]} remarks
 * @property {string[]} partly_judged
 * @property {Record<string, Course>} courses
 * @property {{interval_ms: number, sample_ms: number, has_history: boolean}} [live]
 */

/**
 * @typedef {object} Part A switch or an adapter.
 * @property {string} key Its GUID, the name of a local device, or its own name if only a plan knows it.
 * @property {string} name
 * @property {string} short
 * @property {boolean} isSwitch
 * @property {number} tier
 * @property {string} host
 * @property {string} missing Empty, or a word for its absence.
 * @property {Detail[]} details
 * @property {Port[]} ports
 * @property {Finding[]} findings Those about it as a whole.
 */

/**
 * @typedef {object} Port
 * @property {Part} node
 * @property {number} number 0 if only a plan knows the cable.
 * @property {string} id What the history knows it by.
 * @property {string} label
 * @property {string} state
 * @property {string} rate
 * @property {number} gbps
 * @property {number | null} lid
 * @property {string} guid
 * @property {string} device
 * @property {Port | null} peer
 * @property {boolean} lost Its cable should be there, and is not.
 * @property {ErrorCount[] | null} errors
 * @property {boolean} isReadTwice If not, none of its errors is known to be new or old.
 * @property {number | null} sent In bits a second.
 * @property {number | null} received
 * @property {number | null} wait In ticks a second.
 * @property {number | null} light In dBm, on the weakest lane.
 * @property {Detail[]} details
 * @property {Finding[]} findings
 */

/**
 * @typedef {object} Model
 * @property {Update} update
 * @property {Map<string, Part>} nodes
 * @property {Map<string, Part[]>} hosts
 * @property {Port[]} ports
 * @property {Map<string, Port>} portsById
 * @property {Finding[]} findings
 * @property {Change[]} changes The latest first.
 * @property {Coverage[]} checks
 */

/** @typedef {Node | string | number | null | undefined | false} Piece */
/** @typedef {Piece | Piece[] | (Piece | Piece[])[]} Content */
