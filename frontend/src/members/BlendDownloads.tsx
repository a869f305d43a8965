import type { BlendRequest, MemberRequest } from "../api/backend";
import type { Worth } from "../api/wire/members";
import { save } from "../export/download";
import { askBlendFile } from "../state/data";
import { useAction } from "./useAction";

export function BlendDownloads({ worth, request }: { worth: Worth; request: MemberRequest }) {
  const { button, failure } = useAction();
  const saving = (title: string, what: BlendRequest) => async () => {
    const { base64, suffix } = await askBlendFile(request, what);
    save(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]), title, suffix.slice(1));
  };
  const canApply = worth.test_files > 0;
  return (
    <>
      <div class="card-text blend-downloads">
        {canApply && button("Download submission", saving("submission", {}), "outlined")}
        {canApply &&
          worth.task !== "regression" &&
          button("Submission as classes", saving("submission", { classes: 1 }))}
        {button("Out-of-fold blend", saving("blend oof", { out_of_fold: 1 }))}
        {!canApply && (
          <span class="muted">
            For a submission, save test predictions named like the members, such as <code>test_lgbm.csv</code> beside{" "}
            <code>oof_lgbm.csv</code>.
          </span>
        )}
      </div>
      {failure}
    </>
  );
}
