// What to log, for the empty states.

type Recipe = [framework: string, code: string];

const KERAS: Recipe = [
  "Keras",
  'model.fit(..., callbacks=[keras.callbacks.TensorBoard("logs/run", update_freq="batch")])',
];
const ADANET: Recipe = ["AdaNet", "tensorboard --logdir MODEL_DIR"];
const GRAPH = "writer.add_graph(model, example_batch)";
const SCALARS =
  'writer.add_scalar("train/loss", loss, step)\nwriter.add_scalar("val/loss", val_loss, step)\nwriter.add_scalar("epoch", epoch, step)';

export const MODEL_RECIPES: Recipe[] = [
  ["PyTorch", `torch.save(model.state_dict(), "logs/run/model.pt")\n${GRAPH}  # For the wiring too.`],
  KERAS,
  ADANET,
];
export const CURVE_RECIPES: Recipe[] = [KERAS, ["PyTorch", SCALARS]];
export const ALL_RECIPES: Recipe[] = [KERAS, ["PyTorch", `${GRAPH}\n${SCALARS}`], ADANET];

const WRITER = 'with tb_ensemble_plugin.Writer("logs/run") as writer:\n    writer.';

export const MEMBER_RECIPES: Recipe[] = [
  ["Saved files", 'np.save("logs/oof_lgbm.npy", probabilities)\nnp.save("logs/labels.npy", labels)'],
  ["Under other names", 'tensorboard --logdir logs --ensemble_predictions "*/val.npy" --ensemble_labels labels.npy'],
  ["While training", `${WRITER}add_predictions({"wide": wide_probabilities, "deep": deep_probabilities}, labels)`],
];
export const OPTIMIZER_RECIPES: Recipe[] = [
  ["DeepXDE", 'model.train(callbacks=[tb_ensemble_plugin.DeepXDECallback("logs/run")])'],
  ["Keras", 'model.fit(..., callbacks=[tb_ensemble_plugin.KerasCallback("logs/run")])'],
  ["PyTorch", `${WRITER}add_optimizer(optimizer)`],
  ["SciPy", `${WRITER}add_optimizer(options, result=result)`],
];
