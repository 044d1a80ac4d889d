import { Activity, ArrowLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Place } from "../api-types";
import { useAddress } from "../app/address";
import { AttemptList } from "../attempts/AttemptList";
import { WithAttemptPanel } from "../attempts/AttemptPanel";
import { usePlaces } from "../server/queries";
import { counted, placeName } from "../ui/format";
import { Empty } from "../ui/states";
import { Code, Text } from "../ui/Text";
import { CopyReview } from "./CopyReview";
import { PlaceList, StateBadge } from "./PlaceList";

export function ActivityPage(): ReactNode {
  const { query, linkTo } = useAddress();
  const place = usePlaces().data?.places.find(({ id }) => id === query.place);
  const showsChanges = query.place !== undefined && query.view === "changes";
  return (
    <>
      <PlaceList />
      <WithAttemptPanel>
        <div className="page">
          <Link href={linkTo({ view: "places", open: "" })} className="back">
            <ArrowLeft /> Sandboxes, shells and workspaces
          </Link>
          {place ? <PlaceHeading place={place} /> : <h1>{query.place ? "Activity" : "All activity"}</h1>}
          {place?.hasCopy && (
            <nav className="tabs" aria-label="Views">
              <Link href={linkTo({ view: "" })} aria-current={!showsChanges}>
                Timeline
              </Link>
              <Link href={linkTo({ view: "changes", open: "" })} aria-current={showsChanges}>
                Changes to apply
              </Link>
            </nav>
          )}
          {query.place && showsChanges ? (
            <CopyReview key={query.place} place={query.place} />
          ) : (
            <AttemptList
              filter={{ place: query.place }}
              showsPlace={!query.place}
              empty={
                <Empty icon={Activity} title="Nothing has run yet">
                  Commands appear here as they start: a sandbox's, and those of <code>shell-execute run</code>{" "}
                  and the MCP server on this machine.
                </Empty>
              }
            />
          )}
        </div>
      </WithAttemptPanel>
    </>
  );
}

function PlaceHeading({ place }: { place: Place }): ReactNode {
  return (
    <header>
      <h1>
        <Text>{placeName(place)}</Text> <StateBadge place={place} />
      </h1>
      <p className="about muted">
        <Text>{place.template ? `${place.kind} of ${place.template}` : place.kind}</Text>
        <Text>{`${place.user}@${place.host}`}</Text>
        <Code>{place.workspace}</Code>
        <span>{counted(place.attempts, "attempt")}</span>
      </p>
    </header>
  );
}
