"""Modelled results of a bandwidth test, on routes that the stock tools have read."""
import re

from lab import execute


class Routes:
    """Adapters go by their ports' GUIDs, and a cable is the set of its two ends, each a switch's name and a port."""

    def __init__(self, fabric):
        self.peers, self.adapters, self.tables = {}, {}, {}
        for line in fabric.stock("ibnetdiscover -p").ok().out.splitlines():
            end = r"(SW|CA) +(\d+) +(\d+) (0x\w+)"
            if found := re.match(rf"{end} .* - {end} \( '(.*)' - '(.*)' \)", line):
                kind, lid, port, guid, _, _, far_port, _, name, far_name = found.groups()
                self.peers[name, int(port)] = far_name, int(far_port)
                if kind == "CA":
                    self.adapters[guid] = name, int(lid)

        for part in fabric.stock("dump_fts -n").ok().out.split("Unicast lids")[1:]:
            entries = re.findall(r"^0x(\w+) (\d+)", part, re.M)
            self.tables[re.search(r"\((.*)\):", part)[1]] = {int(lid, 16): int(port) for lid, port in entries}

    def exits(self, switch, lid):
        """The ports by which a packet leaves for other switches."""
        while (far := self.peers[switch, self.tables[switch][lid]][0]) in self.tables:
            yield switch, self.tables[switch][lid]
            switch = far

    def links(self, source, target):
        return list(self.exits(self.peers[self.adapters[source][0], 1][0], self.adapters[target][1]))

    def links_in_use(self):
        leaves = {self.peers[name, 1][0] for name, _ in self.adapters.values()}
        return {link for leaf in leaves for _, lid in self.adapters.values() for link in self.exits(leaf, lid)}

    def cable(self, link):
        return frozenset({link, self.peers[link]})


class Plan:
    """The rounds that ibmesh chooses for all the hosts of a fabric."""

    def __init__(self, fabric):
        self.bundle = fabric.directory / "routes.gz"
        fabric.ours(f"ibdoctor --routes --window 1ms --bundle {self.bundle}")
        self.routes = Routes(fabric)
        self.run = execute(f"ibmesh --bandwidth --dry-run --json --load-cache {self.bundle}").ok()
        self.rounds = [[(it["from"]["guid"], it["to"]["guid"]) for it in each] for each in self.run.json["rounds"]]

        pairs = [way for each in self.rounds for pair in each for way in (pair, pair[::-1])]
        self.links = {pair: self.routes.links(*pair) for pair in pairs}
        self.cables = {pair: set(map(self.routes.cable, links)) for pair, links in self.links.items()}

    def unloaded_links(self):
        return self.routes.links_in_use() - {link for links in self.links.values() for link in links}

    def shares_within_a_round(self):
        for each in self.rounds:
            used = [part for pair in each for part in (*pair, *(self.cables[pair] | self.cables[pair[::-1]]))]
            if len(used) != len(set(used)):
                return True
        return False

    def table(self, chance, slow):
        """A slow cable carries from a quarter to three quarters of 190 Gb/s, and each figure has 2% of noise."""
        shares = {cable: chance.uniform(0.25, 0.75) for cable in slow}
        rows = ["from,to,gbps"]
        for pair, cables in self.cables.items():
            share = min((shares[cable] for cable in cables & shares.keys()), default=1)
            rows.append(f"{pair[0]},{pair[1]},{190 * share * chance.gauss(1, 0.02):.1f}")
        return "\n".join(rows) + "\n"

    def merge(self, table, options="--json"):
        return execute(f"ibmesh --merge {options} --load-cache {self.bundle}", input=table.encode())

    def loaded_cables(self):
        return sorted(set().union(*self.cables.values()), key=sorted)

    def is_right(self, chance, count, among):
        """Whether it names exactly the slow cables, of which there are `count`."""
        slow = chance.sample(among, count)
        run = self.merge(self.table(chance, slow))
        named = [frozenset((end["name"], end["port"]) for end in it.get("place", [])) for it in run.json["suspects"]]
        return sorted(named, key=sorted) == sorted(slow, key=sorted) and run.status == min(count, 1)
