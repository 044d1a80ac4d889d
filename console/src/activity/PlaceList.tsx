import { Box, Folder, Layers, SquareTerminal } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Place } from "../api-types";
import { useAddress } from "../app/address";
import { usePlaces } from "../server/queries";
import { withQuery } from "../server/request";
import { Ago } from "../ui/clock";
import { placeName } from "../ui/format";
import { Limited } from "../ui/Limited";
import { Badge, Loaded } from "../ui/states";
import { Text } from "../ui/Text";

const ICONS = { sandbox: Box, shell: SquareTerminal, workspace: Folder };

export function StateBadge({ place }: { place: Place }): ReactNode {
  return place.state && <Badge tone={place.state === "running" ? "good" : "plain"}>{place.state}</Badge>;
}

export function PlaceList(): ReactNode {
  const { query } = useAddress();
  const [wanted, setWanted] = useState("");
  const text = wanted.trim().toLowerCase();
  // A sandbox's id, as an SDK has it, is its name with a secret after it.
  const matches = ({ kind, session, workspace, user, host, template = "" }: Place): boolean =>
    `${session} ${workspace} ${user}@${host} ${template}`.toLowerCase().includes(text) ||
    (kind === "sandbox" && text.startsWith(session));
  return (
    <nav className={`pane side ${query.view === "places" ? "chosen" : ""}`} aria-label="Places">
      <input
        type="search"
        placeholder="Filter"
        aria-label="Filter the sandboxes, shells and workspaces"
        data-search
        value={wanted}
        onChange={(event) => setWanted(event.target.value)}
      />
      <Link href="/activity" aria-current={!query.place}>
        <Layers /> <strong>All activity</strong>
      </Link>
      <Loaded query={usePlaces()}>
        {({ places }) => (
          <Limited items={places.filter(matches)} first={50} noun="places">
            {(place) => {
              const Icon = ICONS[place.kind];
              return (
                <Link
                  key={place.id}
                  href={withQuery("/activity", { place: place.id })}
                  aria-current={place.id === query.place}
                >
                  <Icon aria-label={place.kind} />
                  <strong>
                    <Text>{placeName(place)}</Text>
                  </strong>
                  <StateBadge place={place} />
                  <span className="about muted">
                    <Text>{place.isLocal ? (place.template ?? place.kind) : place.host}</Text>
                    {place.lastActive > 0 && <Ago time={place.lastActive} />}
                  </span>
                </Link>
              );
            }}
          </Limited>
        )}
      </Loaded>
    </nav>
  );
}
