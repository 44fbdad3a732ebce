import { check } from "./check.js";

onmessage = ({ data }) => check(...data).then(postMessage, reportError);
