import type { Candidate } from "../api/wire/members";
import { toggled } from "../collections";
import { shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { Name } from "../ui/Name";
import { chooseMembers, chosen } from "./state";

/** Which jobs or files form the ensemble. Unlike a tick in the table of members, it changes every card. */
export function MemberChoice({ candidates, noun }: { candidates: Candidate[]; noun: string }) {
  const usual = candidates.filter((one) => one.is_member).map(({ name }) => name);
  const ticked = chosen.value ?? usual;
  const short = shortenerOf(candidates.map(({ name }) => name));
  return (
    <SidebarSection
      title={`${noun} in the ensemble`}
      grow
      aside={
        chosen.value && (
          <Button look="link" onClick={() => chooseMembers(null)}>
            Reset
          </Button>
        )
      }
    >
      <div class="run-list member-choice">
        {candidates.map(({ name }) => (
          <label key={name} class="checkbox" title={name}>
            <input
              type="checkbox"
              aria-label={`Include ${name}`}
              checked={ticked.includes(name)}
              disabled={ticked.length === 1 && ticked[0] === name}
              onChange={() => chooseMembers(toggled(ticked, name))}
            />
            <Name name={name} short={short} />
          </label>
        ))}
      </div>
    </SidebarSection>
  );
}
