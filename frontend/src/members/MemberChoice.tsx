import type { Candidate } from "../api/wire/members";
import { toggled } from "../collections";
import { shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { Name } from "../ui/Name";
import { chooseMembers, chosen } from "./state";

/** Which members or jobs form the ensemble, in every card and download. A suspect waits to be ticked. */
export function MemberChoice({ candidates, areJobs }: { candidates: Candidate[]; areJobs: boolean }) {
  const usual = candidates.filter((one) => one.is_member && !one.suspect).map(({ name }) => name);
  const ticked = chosen.value ?? usual;
  const short = shortenerOf(candidates.map(({ name }) => name));
  return (
    <SidebarSection
      title={`${areJobs ? "Jobs" : "Members"} to blend`}
      grow
      aside={
        chosen.value && (
          <Button look="link" onClick={() => chooseMembers(null, areJobs)}>
            Reset
          </Button>
        )
      }
    >
      <div class="run-list member-choice">
        {candidates.map(({ name, suspect }) => (
          <label key={name} class="checkbox" title={name}>
            <input
              type="checkbox"
              aria-label={`Include ${name}`}
              checked={ticked.includes(name)}
              disabled={ticked.length === 1 && ticked[0] === name}
              onChange={() => chooseMembers(toggled(ticked, name), areJobs)}
            />
            <Name name={name} short={short} />
            {suspect && <span class="suspect">suspect</span>}
          </label>
        ))}
      </div>
    </SidebarSection>
  );
}
